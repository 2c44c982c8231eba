#pragma once

#include "base/environment.h"
#include "model/facts.h"

namespace allclear {

// Loads the CUDA driver and NVML, or else HIP, into this process. It creates no context, so it takes no
// device and disturbs no job. A passive check rests on that.
GpuSurvey survey_gpus(const std::string& root, const Environment& environment);

// The GPUs that a vendor's kernel driver holds, by their addresses. It only reads sysfs.
std::vector<PciDevice> read_gpu_places(const std::string& root);

}  // namespace allclear
