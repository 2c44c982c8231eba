#pragma once

#include "cluster/cluster.h"
#include "rules/leftovers.h"

namespace allclear {

struct CleanTask {
  Strings match;  // Names of programs that count as left over, whatever else is known of them.
  Strings users;  // Whose processes may be ended, besides those of each login's own user.
};

struct CleanState {
  Snapshot snapshot;
  std::vector<FoundProcess> processes;
  NodeIds partly_hidden;  // Where some processes couldn't be read.
  size_t removed_files = 0;

  // How many are left over, and have not been tried yet.
  [[nodiscard]] size_t pending() const;
};

// Reaches the nodes and judges their processes. It changes nothing.
CleanState find_leftovers(Cluster& cluster, const CleanTask& task);

// Ends those that are pending, and looks again. What that finds is pending in turn, and is not ended.
void end_leftovers(Cluster& cluster, const CleanTask& task, CleanState& state);

}  // namespace allclear
