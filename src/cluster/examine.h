#pragma once

#include "cluster/cluster.h"
#include "model/tasks.h"
#include "schedule/schedule.h"

namespace allclear {

Controller this_controller();

// Reaches and surveys the nodes, then runs the trials that the schedule asks for until it asks for none.
// A passive request runs none.
// If the cluster is stopped, the snapshot holds the trials that were complete. Only a bad tuning file fails
// it, or a pause of our own that made the nodes leave.
Result<Snapshot> examine(Cluster& cluster, const CheckRequest& request, const SurveyRequest& survey,
                         Depth depth);

// Runs the link trials of a snapshot of Depth::plan again, with timing. It ends no other process, so ranks
// can load their library meanwhile.
void time_links(Cluster& cluster, Snapshot& snapshot);

}  // namespace allclear
