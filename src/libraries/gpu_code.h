#pragma once

#include "model/facts.h"

namespace allclear {

enum class CodeFit { runs, needs_newer_driver, none };

// Whether a fatbin has anything for a GPU of that compute capability, under a driver for `cuda_version`.
CodeFit fit_of(const std::vector<GpuCode>& code, int capability, const std::string& cuda_version);

// "sm_80, sm_90a and PTX for compute_90"
std::string describe_code(const std::vector<GpuCode>& code);

}  // namespace allclear
