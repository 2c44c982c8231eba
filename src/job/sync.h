#pragma once

#include "cluster/cluster.h"
#include "job/sync_list.h"

namespace allclear {

// Copies the files that differ to all nodes at once, and returns lines that say what went where. A node that
// can't be reached is passed over, and left for the caller to diagnose.
Result<Strings> sync_files(Cluster& cluster, const SyncList& list);

}  // namespace allclear
