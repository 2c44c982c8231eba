#pragma once

#include <optional>

#include "base/environment.h"
#include "model/accelerators.h"

namespace allclear {

// None unless the kernel's driver below `root` has GPUs. It loads HIP into this process and takes no device.
std::optional<GpuSurvey> survey_amd_gpus(const std::string& root, const Environment& environment);

}  // namespace allclear
