#include "job/ignore_rules.h"

#include <fnmatch.h>

#include <algorithm>

namespace allclear {
namespace {

// `**` stands for any number of directories. At the end, it stands for all that is inside.
bool matches_parts(const Strings& pattern, const Strings& path) {
  // Whether the pattern so far matches that many of the path's parts.
  std::vector<bool> matched(path.size() + 1);
  matched[0] = true;
  for (const std::string& part : pattern) {
    const bool is_any_depth = part == "**";
    const bool may_be_empty = is_any_depth && &part != &pattern.back();
    std::vector<bool> next(matched.size());
    next[0] = may_be_empty && matched[0];
    for (size_t i = 1; i < next.size(); ++i) {
      if (is_any_depth) {
        next[i] = next[i - 1] || matched[i - 1] || (may_be_empty && matched[i]);
      } else {
        next[i] = matched[i - 1] && fnmatch(part.c_str(), path[i - 1].c_str(), 0) == 0;
      }
    }
    matched = next;
  }
  return matched.back();
}

}  // namespace

void IgnoreRules::add(const std::string& directory, std::string_view text) {
  for (std::string line : lines(text)) {
    while (line.ends_with(' ') && !line.ends_with("\\ ")) line.pop_back();
    if (line.starts_with('#')) continue;
    Pattern pattern{.prefix = directory == "/" ? "/" : directory + "/",
                    .negated = line.starts_with('!'),
                    .only_directories = line.ends_with('/')};
    if (pattern.negated) line.erase(0, 1);
    if (pattern.only_directories) line.pop_back();
    pattern.parts = split(line, "/");
    if (pattern.parts.empty()) continue;
    if (!contains(line, "/")) pattern.parts.insert(pattern.parts.begin(), "**");
    patterns_.push_back(std::move(pattern));
  }
}

bool IgnoreRules::ignores(const std::string& path, bool is_directory) const {
  const auto matches = [&](const Pattern& pattern) {
    if (!path.starts_with(pattern.prefix) || (pattern.only_directories && !is_directory)) return false;
    return matches_parts(pattern.parts, split(path.substr(pattern.prefix.size()), "/"));
  };
  const auto last_match = std::find_if(patterns_.rbegin(), patterns_.rend(), matches);
  return last_match != patterns_.rend() && !last_match->negated;
}

}  // namespace allclear
