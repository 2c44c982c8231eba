#include "node/sampling/node_look.h"

#include <sched.h>
#include <unistd.h>

#include "base/isolated.h"
#include "base/lists.h"
#include "base/process.h"
#include "node/sampling/node_activity.h"
#include "node/sampling/rank_look.h"
#include "node/sampling/socket_counters.h"

namespace allclear {
namespace {

// For naming the frames, on a node whose CPUs are all taken.
constexpr double kSpareSeconds = 15;
constexpr double kSpareLogSeconds = 0.5;

// A driver or a file system may hang, so each part has a process of its own. It fills in its fields of a
// NodeLook.
Isolated start_part(const std::function<NodeLook()>& part, double seconds) {
  return {[&]() -> Result<std::string> { return encode(part()); }, seconds};
}

NodeLook finish_part(Isolated& part, const char* what, NodeLook& look) {
  const auto text = part.finish();
  const auto found = text ? decode<NodeLook>(*text) : text.error();
  if (!found) look.not_checked.push_back({what, found.error().message});
  return found.value_or({});
}

RankLook finish_rank(Isolated& watcher, const FoundRank& found) {
  const auto text = watcher.finish();
  const auto look = text ? decode<RankLook>(*text) : text.error();
  if (look) return *look;
  RankLook unseen = describe_rank(found);
  unseen.not_checked.push_back({"the threads", look.error().message});
  return unseen;
}

bool is_still_there(const ProcessEntry& entry) {
  const auto current = read_process(entry.pid);
  return current && current->start_ticks == entry.start_ticks && current->state != 'Z';
}

int usable_cpus() {
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof cpus, &cpus);
  return CPU_COUNT(&cpus);
}

}  // namespace

NodeLook look_at_node(const LookRequest& request) {
  allow_many_descriptors();
  const double start = now();
  const double end = wall_clock() + request.seconds;
  const std::vector<ProcessEntry> processes = list_processes();
  const FoundJobs jobs =
      find_ranks(processes, request.own_job_only ? std::optional(getppid()) : std::nullopt);
  NodeLook look{.ended = wall_clock(),
                .cpu_count = usable_cpus(),
                .launchers = jobs.launchers,
                .closed_processes = jobs.closed_processes};
  if (jobs.ranks.empty()) return look;

  const SocketCounters sockets_before = read_socket_counters();
  const RdmaCounters rdma_before = read_rdma_counters();
  const Result<Elfutils> elfutils = Elfutils::load(request.elfutils);
  std::vector<Isolated> watchers;
  watchers.reserve(jobs.ranks.size());
  for (const FoundRank& rank : jobs.ranks) {
    const auto watch = [&]() -> Result<std::string> {
      return encode(look_at_rank(rank, elfutils, request.may_stop, end));
    };
    watchers.emplace_back(watch, request.seconds + kSpareSeconds);
  }
  const bool uses_gpus = any(jobs.ranks, [](const FoundRank& rank) { return rank.libraries.device; });
  const auto watch_devices = [&] {
    return NodeLook{.gpus = uses_gpus ? watch_gpus(end - wall_clock()) : std::vector<GpuActivity>()};
  };
  Isolated gpus = start_part(watch_devices, request.seconds + 1);
  usleep(static_cast<useconds_t>(std::clamp(end - wall_clock(), 0.0, request.seconds) * 1e6));

  const SocketCounters sockets = read_socket_counters();
  look.ended = wall_clock();
  add_rdma_activity(rdma_before, read_rdma_counters(), look);
  look.neighbours = busy_neighbours(jobs.ranks, processes, list_processes(), now() - start);
  Isolated logs = start_part([&] { return NodeLook{.logs = read_log_ends(jobs.ranks)}; }, kSpareLogSeconds);
  for (size_t i = 0; i < watchers.size(); ++i) {
    RankLook rank = finish_rank(watchers[i], jobs.ranks[i]);
    rank.sockets = sockets_of(rank.process.pid, sockets_before, sockets);
    if (is_still_there(jobs.ranks[i].entry)) look.ranks.push_back(std::move(rank));
  }
  look.gpus = finish_part(gpus, "the GPUs' activity", look).gpus;
  look.logs = finish_part(logs, "the ends of the logs", look).logs;
  return look;
}

}  // namespace allclear
