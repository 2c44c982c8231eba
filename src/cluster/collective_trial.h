#pragma once

#include "cluster/cluster.h"
#include "model/sweep.h"
#include "schedule/bench_plan.h"

namespace allclear {

struct SweepRow {
  std::vector<int> pids;  // By rank, as the timings are.
  std::vector<RowTimings> timings;
  std::vector<CounterRise> risen;  // In a soak, since the row before.
};

struct SweepRun {
  const Sweep& sweep;
  // Gets each row as soon as all ranks' timings are in. False ends the run.
  std::function<bool(const SweepRow&)> on_row;
  // Runs while the ranks load their library. They send nothing to each other before it has returned.
  std::function<void()> meanwhile = [] {};
};

// With a sweep, the trial's limit is for each row. Fills in the results. Afterwards nothing of the trial runs
// on any node.
void run_collective(Cluster& cluster, const Snapshot& snapshot, CollectiveTrial& trial,
                    const SweepRun* sweep = nullptr);

}  // namespace allclear
