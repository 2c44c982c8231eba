#pragma once

#include "cluster/cluster.h"
#include "job/layout.h"
#include "job/look_schedule.h"

// What `run` does so that a hang gets named.
namespace allclear {

// Tells of each hang once. Both arguments must outlive it.
LookIntoJob watch_for_hangs(Cluster& cluster, const Snapshot& snapshot);

// PyTorch before 2.11 records its collectives only if it is told to. A size that the user has set stays.
std::vector<RankPlace> with_flight_recorder(std::vector<RankPlace> ranks, const Snapshot& snapshot);

}  // namespace allclear
