#pragma once

#include "node/engines/rank_buffers.h"

namespace allclear {

// Times each row of the sweep out of place and in place, and hands it to `report`.
Status run_sweep(RankBuffers& buffers, const Sweep& sweep,
                 const std::function<Status(const RowTimings&)>& report);

}  // namespace allclear
