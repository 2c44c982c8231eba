#pragma once

#include <memory>

#include "node/devices/accelerator.h"

namespace allclear {

// An NVIDIA GPU, through the driver alone. Fails if libcuda can't be loaded.
Result<std::unique_ptr<Accelerator>> open_cuda();

}  // namespace allclear
