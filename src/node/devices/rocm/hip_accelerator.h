#pragma once

#include <memory>

#include "base/shared_library.h"
#include "node/devices/accelerator.h"

namespace allclear {

// An AMD GPU. `hip` is HIP's runtime, or a library that is linked with it.
std::unique_ptr<Accelerator> open_hip(SharedLibrary hip);

// The outcome of a call to HIP, in its own words.
Status check_hip(const SharedLibrary& hip, const char* function, int code);

}  // namespace allclear
