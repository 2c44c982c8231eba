#pragma once

#include "model/facts.h"

namespace allclear {

// Loads the CUDA driver and NVML into this process. It creates no context, so a running job isn't disturbed.
GpuSurvey survey_gpus(const std::string& root);

}  // namespace allclear
