#pragma once

#include "cluster/cluster.h"
#include "model/file_states.h"

namespace allclear {

// Asks each node its own query. A node that gives no answer within a few seconds is absent from the result.
std::map<NodeId, Strings> fingerprint_files(Cluster& cluster, const std::map<NodeId, FileQuery>& queries);

}  // namespace allclear
