#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"

namespace allclear {

// Files that are sent to nodes, and cached there under a name made from their content.
struct Payload {
  struct File {
    std::string name;
    std::string content;
  };
  std::string directory;  // Where they are on this machine.
  std::string cache_name;
  std::vector<File> files;
};

// By machine, as `uname -m` names it: this executable, and those that a release has brought for others.
using Agents = std::map<std::string, Payload>;
Result<Agents> load_agents();

// A shared library with those that it needs, in a directory beside the executable or in its installation.
struct Bundle {
  const char* title;
  const char* directory;
  const char* file;
};
inline constexpr const char* kGlooModuleFile = "allclear-gloo.so";
inline constexpr Bundle kGlooBundle{"the Gloo module", "gloo", kGlooModuleFile};
inline constexpr Bundle kElfutilsBundle{"libdw", "elfutils", "libdw.so.1"};
Result<Payload> load_bundle(const Bundle& bundle, const std::string& machine);

}  // namespace allclear
