#pragma once

#include "base/environment.h"

namespace allclear {

struct Wrapped {
  std::string executable;    // Empty if none was found.
  std::string library_path;  // LD_LIBRARY_PATH as the script may leave it.
};

// Reads a shell script, and those that it sources, without running any of it. The arms of `case`, which are
// for options, are skipped; all branches of `if` are taken.
Wrapped follow_wrapper(const std::string& path, const Environment& environment);

}  // namespace allclear
