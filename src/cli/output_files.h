#pragma once

#include <functional>
#include <optional>

#include "base/result.h"
#include "base/text.h"

// The files that options such as --save and --html name.
namespace allclear {

struct NamedFile {
  std::string option;
  std::optional<std::string> path;
};
// Fails if an output can't be written, or would replace an input or another output.
Status check_outputs(const std::vector<NamedFile>& outputs, std::vector<NamedFile> inputs);
// Does nothing without a path. An error names the option.
Status write_output(const char* option, const std::optional<std::string>& path,
                    const std::function<std::string()>& text);

}  // namespace allclear
