#pragma once

#include "topology/fabric.h"

// Pods with hostNetwork on one machine have the same ports and addresses. Their network is mapped and tried
// once, through the first of them. Each still has its own devices and libraries, and its own ranks.
namespace allclear {

// For each live pod that shares its network with an earlier one: that one.
std::map<NodeId, NodeId> first_on_same_network(const Snapshot& snapshot);

// The live nodes, less those whose network an earlier one has too.
NodeIds network_nodes(const Snapshot& snapshot);

// From a fabric of network_nodes: one of all live nodes, in which each has the place of its machine.
Fabric extend_to_all_nodes(const Snapshot& snapshot, Fabric fabric);

}  // namespace allclear
