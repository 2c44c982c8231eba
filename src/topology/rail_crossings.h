#pragma once

#include "topology/rdma_rails.h"

namespace allclear {

// RDMA writes from one rail to another.

// Between two rails that work, on nodes with several GPUs: NCCL's rings may change rails only there.
std::optional<RdmaTrial> write_across_rails(const Snapshot& snapshot, const RdmaFabric& rdma);
// That write has been sent, and didn't get through.
bool rails_are_isolated(const Snapshot& snapshot, const RdmaFabric& rdma);

// A write that failed on its own rail, and the same to the receiver's port of another rail that failed there
// too. If that passes, two cables are swapped.
struct SwapTrial {
  const RdmaTrial* failed = nullptr;
  RdmaTrial crossed;
};
std::vector<SwapTrial> swap_trials(const RdmaFabric& rdma);

}  // namespace allclear
