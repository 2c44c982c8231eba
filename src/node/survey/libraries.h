#pragma once

#include "model/facts.h"

namespace allclear {

// In the order in which a job would take them; "" stands for wherever the loader looks.
Strings library_directories(const Environment& environment);

// Where a copy of each communication library may be, in the order in which a job would take them. A path
// without a slash is left to the loader. Nothing is loaded.
std::vector<Library> find_library_candidates(const Environment& environment, const Program& program = {});

// Loads the library into this process, for its real path and its version. None if the loader has no such
// file.
std::optional<Library> inspect_library(Library candidate);

}  // namespace allclear
