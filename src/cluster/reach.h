#pragma once

#include "cluster/cluster.h"
#include "model/tasks.h"

namespace allclear {

// Logs in to every host and surveys it. A further name for a node becomes its alias and leaves the cluster,
// so that afterwards the cluster's nodes and the returned ones are numbered alike.
std::vector<Node> reach_and_survey(Cluster& cluster, SurveyRequest request);

// The same for commands that only need to be there: it looks at no GPU, library, MPI or process.
std::vector<Node> reach_nodes(Cluster& cluster);

// Notes the nodes that have been lost since.
void record_losses(Cluster& cluster, std::vector<Node>& nodes);

}  // namespace allclear
