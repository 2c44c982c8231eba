#pragma once

#include "model/trials.h"
#include "node/engines/rank_buffers.h"

namespace allclear {

// Keeps the rank's GPU, which has that PCI address, copying for some milliseconds. If its clock is low, it
// gets half a second to rise.
Result<GpuLoad> measure_under_load(RankBuffers& buffers, const std::string& bus_id);

}  // namespace allclear
