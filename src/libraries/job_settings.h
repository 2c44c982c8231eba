#pragma once

#include "libraries/plan.h"

namespace allclear {

struct JobSettings {
  std::map<NodeId, std::vector<Variable>> changes;
  Strings notices;  // One line for each of the user's values that was replaced, or that is kept and slow.
};

// The plan, except where the user has set a value that can work. One that can't work on some node is replaced
// on all, because the nodes must agree on their rails.
JobSettings settle_job_settings(const Snapshot& snapshot, const Fabric& fabric, const Plan& plan);

// The one that tells NCCL to use sockets whatever the node has, or null.
const Setting* setting_against_rdma(const Facts& facts);

}  // namespace allclear
