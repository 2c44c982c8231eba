#pragma once

#include <ctime>

#include "model/sweep.h"
#include "topology/fabric.h"

namespace allclear {

// nccl-tests' -a.
enum class Average { first_rank, mean, least, most };

// The defaults are those of nccl-tests.
struct BenchRequest {
  Collective collective = Collective::all_reduce;
  size_t least_bytes = size_t{32} << 20;
  size_t most_bytes = size_t{32} << 20;
  size_t step_bytes = size_t{1} << 20;
  size_t step_factor = 1;
  std::optional<DataType> type = DataType::float32;     // None: all that the engine has.
  std::optional<Reduction> reduction = Reduction::sum;  // The same.
  int root = 0;                                         // -1: each in turn.
  std::optional<int> ranks_per_node;
  std::optional<int> gpus_flag;  // -g and -p, whose meaning depends on the engine.
  std::optional<int> npus_flag;
  bool device_buffers = false;
  Average average = Average::mean;
  bool timestamps = false;
  Sweep sweep;  // Without its cases.
};

struct BenchPlan {
  CollectiveTrial trial;
  Sweep sweep;
  int ranks = 0;
  size_t most_bytes = 0;
  Strings notes;
};

// The accelerators' own library even where a job is using them: another engine's figure would mislead.
Engine bench_engine(const Snapshot& snapshot, const Fabric& fabric);

// For an engine that can run on this fabric.
Result<BenchPlan> plan_bench(const Snapshot& snapshot, const Fabric& fabric, Engine engine,
                             const BenchRequest& request);

struct CounterRise {
  NodeId node = 0;
  Traffic counter;
};

// One half of a row, over all ranks.
struct Figure {
  Case row;
  bool in_place = false;
  int ranks = 0;
  Timing timing;
  std::vector<double> rank_seconds;
  std::optional<time_t> ended_at;  // In a soak, and with -S.
  bool is_of_soak = false;
  std::vector<CounterRise> risen;  // During the whole row of a soak; its second half has them.

  [[nodiscard]] size_t bytes() const { return row.bytes(ranks); }
  [[nodiscard]] double algorithm_bandwidth() const;
  [[nodiscard]] double bus_bandwidth() const {
    return algorithm_bandwidth() * bus_factor(row.collective, ranks);
  }
  // As the table has them.
  [[nodiscard]] std::string operator_name() const;
  [[nodiscard]] int root() const { return has_root(row.collective) ? row.root : -1; }
};

// One half of a row, from the timings of all ranks. There must be at least one.
Figure combine(const Case& row, bool in_place, const std::vector<RowTimings>& ranks, Average average);

}  // namespace allclear
