#pragma once

#include "report/page.h"
#include "rules/situation.h"

namespace allclear {

// Each GPU with the RDMA cards beside it and their rails, once for all nodes that are alike. It draws nothing
// for nodes with fewer than two GPUs.
void draw_servers(const Situation& situation, Page& page);

}  // namespace allclear
