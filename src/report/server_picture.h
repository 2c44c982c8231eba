#pragma once

#include "report/page.h"
#include "rules/situation.h"

namespace allclear {

// Each GPU with the RDMA cards beside it and their rails, once for all nodes that are alike. It leaves out
// nodes with one GPU, and those whose GPUs have neither links nor a card beside them.
void draw_servers(const Situation& situation, Page& page);

}  // namespace allclear
