#pragma once

#include "base/text.h"

namespace allclear {

// The patterns of .gitignore files, as git reads them. Paths are absolute, without a slash at the end.
class IgnoreRules {
 public:
  // `text` is that of the file in `directory`. Later patterns outrank earlier ones, so add parents first.
  void add(const std::string& directory, std::string_view text);

  // It doesn't look at the path's parents: the caller never enters a directory that is ignored.
  [[nodiscard]] bool ignores(const std::string& path, bool is_directory) const;

 private:
  struct Pattern {
    std::string prefix;  // Its directory, with a slash.
    Strings parts;       // Between its slashes.
    bool negated = false;
    bool only_directories = false;
  };

  std::vector<Pattern> patterns_;
};

}  // namespace allclear
