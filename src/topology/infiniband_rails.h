#pragma once

#include "topology/rdma_rails.h"

namespace allclear {

// InfiniBand needs no addresses, so its ports are paired as NCCL pairs them: by the GPU that they are beside.
// Their names or their order serve where that gives more rails. The writes then decide.
std::vector<RdmaRail> infiniband_rails(const Snapshot& snapshot, const NodeIds& nodes);

}  // namespace allclear
