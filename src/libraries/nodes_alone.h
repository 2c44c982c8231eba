#pragma once

#include "libraries/measurement.h"

namespace allclear {

// What the trials of Extent::each_node say about one node.
struct NodeAlone {
  NodeId node = 0;
  std::optional<Measurement> measured;  // Its fastest. None if it never finished.
  std::string failure;                  // Empty unless it was this node that failed.
  bool is_slow = false;                 // Against the links between its GPUs.

  [[nodiscard]] bool is_faulty() const { return is_slow || !failure.empty(); }
};

// Those on exactly the live nodes.
std::vector<const CollectiveTrial*> trials_of_each_node(const Snapshot& snapshot, const Fabric& fabric);

// By node. Empty if there was no such trial.
std::vector<NodeAlone> nodes_alone(const Snapshot& snapshot, const Fabric& fabric);

}  // namespace allclear
