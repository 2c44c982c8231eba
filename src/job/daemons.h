#pragma once

#include "cluster/cluster.h"

namespace allclear {

// After a job: lines that name the daemons that it has left on the nodes, which are about to be ended.
Strings describe_daemons(Cluster& cluster);

}  // namespace allclear
