#pragma once

#include "model/control.h"
#include "node/engines/rank_buffers.h"

namespace allclear {

// Times an all-reduce, or a ring, on a group that has been joined, and checks every value of its first and
// last result.
Result<RankReport> prove(RankBuffers& buffers, const RankRequest& request);

// The task that is one rank of a trial.
Status run_rank_task(Control& control);

}  // namespace allclear
