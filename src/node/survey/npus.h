#pragma once

#include "base/environment.h"
#include "model/accelerators.h"
#include "model/trials.h"

namespace allclear {

// None where there is no sign of Ascend. Vendor code runs in child processes, and only reads.
std::optional<NpuSurvey> survey_npus(const Environment& environment);

// The tables of `npu-smi info`.
std::vector<Npu> parse_npu_smi(std::string_view text);

void ping_from_npus(std::vector<NpuPing>& pings);

// Where CANN's libraries may be, besides the loader's path.
Strings cann_directories(const Environment& environment);

}  // namespace allclear
