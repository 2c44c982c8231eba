#pragma once

#include "cluster/cluster.h"
#include "model/tasks.h"
#include "rules/bandwidth.h"
#include "schedule/bench_plan.h"

namespace allclear {

struct BenchTask {
  CheckRequest check;
  SurveyRequest survey;
  BenchRequest request;
  Gates gates;
  double row_seconds = 0;
  std::optional<double> tune_seconds;  // With it, settings are searched for first, and the best are saved.
};

struct BenchResult {
  Snapshot snapshot;
  std::vector<Figure> figures;  // Two for each row: out of place, and in place. None if no sweep could run.
  std::string tuning_comments;
  int interruption = 0;  // The signal that ended a soak.
};

// Gets the table's header and each row as soon as it is measured. False ends the sweep.
using TableSink = std::function<bool(const std::string& text)>;

// Examines the cluster, and sweeps the collective if the cluster allows it. `sink` may be empty.
Result<BenchResult> bench_cluster(Cluster& cluster, const BenchTask& task, const TableSink& sink);

}  // namespace allclear
