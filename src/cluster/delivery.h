#pragma once

#include "cluster/cluster.h"
#include "cluster/payload.h"

namespace allclear {

// Brings it to the nodes that lack it. For each node: its directory there, or why there is none.
std::vector<Result<std::string>> deliver(const Bundle& bundle, Cluster& cluster, const Snapshot& snapshot,
                                         const NodeIds& nodes);

}  // namespace allclear
