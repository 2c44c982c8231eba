#include "schedule/bench_plan.h"

#include <fmt/core.h>

#include <limits>
#include <numeric>

#include "base/lists.h"
#include "base/units.h"
#include "libraries/engines.h"
#include "libraries/job_settings.h"
#include "libraries/profiles.h"
#include "schedule/collective_schedule.h"

namespace allclear {
namespace {

constexpr size_t kMaxRows = 50000;
constexpr int64_t kLibraryReserve = 1024 * kMiB;
constexpr int64_t kPercentForEachBuffer = 45;
constexpr size_t kChunkAlignment = 16;  // In bytes, as in nccl-tests.

// For each of a rank's two buffers. Running out of the host's memory, which a DGX Spark's GPU shares, can
// freeze the node, so half of that stays free.
int64_t room_on(const Facts& facts, int ranks, Engine engine, bool on_device) {
  int64_t room = std::numeric_limits<int64_t>::max();
  const bool own_memory = on_device && (engine == Engine::hccl || all(facts.gpus.devices, [](const Gpu& gpu) {
                                          return gpu.integrated == false && gpu.free_bytes;
                                        }));
  if (!own_memory && facts.system.memory_available) room = *facts.system.memory_available / 4 / ranks;
  for (const Gpu& gpu : facts.gpus.devices) {
    if (!on_device || !gpu.free_bytes) continue;
    const int64_t beside_library = std::max(*gpu.free_bytes - kLibraryReserve, *gpu.free_bytes / 2);
    room = std::min(room, beside_library * kPercentForEachBuffer / 100);
  }
  return room;
}

// nccl-tests is mostly started with a process for each GPU, and then gets -g 1. Its -p is 0 or 1, and counts
// nothing.
std::optional<int> ranks_asked_for(const BenchRequest& request, const CollectiveTrial& trial) {
  if (request.ranks_per_node) return request.ranks_per_node;
  if (request.npus_flag > 1 || (request.npus_flag == 1 && trial.engine == Engine::hccl))
    return request.npus_flag;
  const bool has_rank_for_each_gpu = trial.engine == Engine::nccl || trial.engine == Engine::nvshmem;
  return request.gpus_flag == 1 && has_rank_for_each_gpu ? std::nullopt : request.gpus_flag;
}

Status place_ranks(const Snapshot& snapshot, const Fabric& fabric, const BenchRequest& request,
                   BenchPlan& plan) {
  const bool on_device = plan.trial.on_gpus() || plan.trial.engine == Engine::hccl;
  const JobSettings settings = settle_job_settings(snapshot, fabric, make_plan(snapshot, fabric));
  plan.notes = settings.notices;
  for (Participant& participant : plan.trial.participants) {
    const Facts& facts = snapshot.facts(participant.node);
    const int devices =
        plan.trial.engine == Engine::hccl ? facts.npus->visible : static_cast<int>(facts.gpus.devices.size());
    participant.ranks = ranks_asked_for(request, plan.trial).value_or(participant.ranks);
    if (on_device && devices < (request.device_buffers ? 1 : participant.ranks)) {
      return Error{fmt::format("{} were asked for on {}, and it has {}",
                               counted(static_cast<size_t>(participant.ranks), "device"),
                               snapshot.name(participant.node), devices)};
    }
    if (fabric.layout != Layout::single) participant.changes.clear();
    if (settings.changes.contains(participant.node))
      append(participant.changes, settings.changes.at(participant.node));
    plan.ranks += participant.ranks;
    int64_t room = room_on(facts, participant.ranks, plan.trial.engine, on_device);
    // Gloo makes three buffers more for this one, and counts their bytes in an int.
    if (plan.trial.engine == Engine::gloo && request.collective == Collective::reduce_scatter)
      room = std::min<int64_t>(room / 5 * 2, std::numeric_limits<int>::max());
    plan.most_bytes = std::min(plan.most_bytes, static_cast<size_t>(std::max<int64_t>(room, 0)));
  }
  if (plan.most_bytes < request.most_bytes)
    plan.notes.push_back(fmt::format("Reducing maxBytes to {} due to memory limitation", plan.most_bytes));
  return Done{};
}

size_t count_for(const Case& row, size_t bytes, int ranks) {
  const size_t width = width_of(row.type);
  if (!sends_chunks(row.collective) && !receives_chunks(row.collective)) return bytes / width;
  const size_t step = kChunkAlignment / width;
  return bytes / width / static_cast<size_t>(ranks) / step * step;
}

template <typename Enum>
std::vector<Enum> chosen_or_all(const std::optional<Enum>& chosen) {
  return chosen ? std::vector{*chosen}
                : mapped(names_of(Enum{}), [](const char* name) { return *parse_name<Enum>(name); });
}

Status add_sizes(const BenchRequest& request, Case row, BenchPlan& plan) {
  for (size_t bytes = std::min(request.least_bytes, plan.most_bytes); bytes <= plan.most_bytes;) {
    row.count = count_for(row, bytes, plan.ranks);
    if (plan.trial.engine == Engine::mpi && row.count > std::numeric_limits<int>::max())
      return Error{"MPI can't count that many elements; lower -e"};
    if (plan.sweep.cases.size() == kMaxRows)
      return Error{fmt::format("that is more than {} rows; -f 2 doubles the size at each step", kMaxRows)};
    plan.sweep.cases.push_back(row);
    bytes = request.step_factor > 1 ? std::max<size_t>(bytes * request.step_factor, 1)
                                    : bytes + request.step_bytes;
  }
  return Done{};
}

}  // namespace

Engine bench_engine(const Snapshot& snapshot, const Fabric& fabric) {
  const auto some_have = [&](bool (*has_it)(const Facts&)) {
    return any(fabric.nodes, [&](NodeId node) { return has_it(snapshot.facts(node)); });
  };
  if (snapshot.request.engine) return *snapshot.request.engine;
  if (some_have(has_nccl)) return Engine::nccl;
  return some_have(has_hccl) ? Engine::hccl : deciding_engine(snapshot, fabric);
}

Result<BenchPlan> plan_bench(const Snapshot& snapshot, const Fabric& fabric, Engine engine,
                             const BenchRequest& request) {
  if (request.sweep.graph_launches > 0 && engine != Engine::nccl)
    return Error{"-G needs NCCL; this is " + name_of(engine)};
  BenchPlan plan{.trial = planned_trial(snapshot, fabric, engine),
                 .sweep = request.sweep,
                 .most_bytes = request.most_bytes};
  plan.trial.swept = true;
  plan.trial.device_buffers = request.device_buffers;
  plan.trial.bytes = kMiB;
  if (const Status placed = place_ranks(snapshot, fabric, request, plan); !placed) return placed.error();
  if (request.root >= plan.ranks)
    return Error{fmt::format("-r {}: there are only {} ranks", request.root, plan.ranks)};

  std::string missing;
  const bool all_roots = request.root < 0 && has_root(request.collective);
  for (const DataType type : chosen_or_all(request.type)) {
    for (const Reduction reduction :
         chosen_or_all(reduces(request.collective) ? request.reduction : Reduction::sum)) {
      const Case row{.collective = request.collective,
                     .type = type,
                     .reduction = reduction,
                     .root = std::max(request.root, 0)};
      const std::string lack = profile_of(engine).lacks(row);
      if (!lack.empty()) {
        missing = lack;
        continue;
      }
      const int last_root = all_roots ? plan.ranks - 1 : row.root;
      for (int root = row.root; root <= last_root; ++root) {
        if (const Status added = add_sizes(request, {row.collective, type, reduction, root}, plan); !added)
          return added.error();
      }
    }
  }
  if (plan.sweep.cases.empty())
    return Error{fmt::format("{} has no {}; choose another --engine", name_of(engine), missing)};
  return plan;
}

double Figure::algorithm_bandwidth() const {
  return timing.seconds > 0 ? static_cast<double>(bytes()) / timing.seconds / 1e9 : 0;
}

std::string Figure::operator_name() const {
  return reduces(row.collective) || row.collective == Collective::sendrecv ? name_of(row.reduction) : "none";
}

Figure combine(const Case& row, bool in_place, const std::vector<RowTimings>& ranks, Average average) {
  const auto timings =
      mapped(ranks, [&](const RowTimings& each) { return in_place ? each.in_place : each.out_of_place; });
  const auto over_ranks = [&](auto field) {
    const auto values = mapped(timings, field);
    if (average == Average::mean)
      return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    if (average == Average::first_rank) return values[0];
    const auto [least, most] = std::minmax_element(values.begin(), values.end());
    return average == Average::least ? *least : *most;
  };
  Figure figure{row, in_place, static_cast<int>(ranks.size()), timings[0],
                mapped(timings, [](const Timing& each) { return each.seconds; })};
  Timing& whole = figure.timing;
  whole.seconds = over_ranks([](const Timing& each) { return each.seconds; });
  if (whole.median) whole.median = over_ranks([](const Timing& each) { return each.median.value_or(0); });
  for (size_t rank = 1; rank < timings.size(); ++rank) {
    whole.spread = std::max(whole.spread, timings[rank].spread);
    whole.p99 = std::max(whole.p99, timings[rank].p99);
    if (whole.wrong) *whole.wrong += timings[rank].wrong.value_or(0);
  }
  return figure;
}

}  // namespace allclear
