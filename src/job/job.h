#pragma once

#include <functional>

#include "cluster/mpi_launch.h"
#include "job/layout.h"
#include "job/look_schedule.h"
#include "job/relay.h"

namespace allclear {

struct Supervision {
  double grace_seconds = 10;
  std::optional<double> stall_seconds;
  LookIntoJob look;
  // Nodes that work for the job without a rank of ours. The loss of one is told, and ends nothing.
  NodeIds workers;
  // Called once the ranks have ended, while the nodes can still be asked. It gets the job's status so far.
  std::function<void(int status)> at_end;
};

inline constexpr int kStatusNodeLost = 1;
inline constexpr int kStatusOutputLost = 1;
inline constexpr int kStatusStalled = 124;  // As timeout(1) has it.

// Starts the ranks, through `mpi` if there is one, and sees them to their end. Returns the job's exit status,
// or minus the signal that this process was asked to end by.
int run_job(Cluster& cluster, const std::vector<RankPlace>& places, MpiLaunch* mpi, Relay& relay,
            const Supervision& supervision);

}  // namespace allclear
