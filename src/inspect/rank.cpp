#include "inspect/rank.h"

namespace allclear::inspect {
namespace {

constexpr double kAlwaysShare = 0.9;
constexpr double kPollingShare = 0.3;
// A thread that sleeps in a loop is now and then caught awake, which without a stack looks like spinning.
constexpr double kGlimpseShare = 0.2;

bool communicates(const std::vector<Spot>& spots) {
  return any(spots, [](const Spot& spot) { return spot.wait && !spot.is_guess; });
}

bool runs_users_code(const std::vector<Spot>& spots) {
  return any(spots, [](const Spot& spot) { return !spot.own.empty(); });
}

// The main thread, unless it has handed the work to another, as Ray does.
size_t leading_thread(const std::vector<std::vector<Spot>>& threads, const ProcessLook& process) {
  const std::vector<Spot>& main = threads[0];
  const bool has_handed_over = !communicates(main) && all(main, [](const Spot& spot) {
    return spot.own.empty() || spot.roles.has_any({FrameRole::joining_thread, FrameRole::exiting});
  });
  if (!has_handed_over) return 0;
  const auto merit = [&](size_t thread) {
    const bool is_own_script = any(threads[thread], [](const Spot& spot) {
      return spot.location() != nullptr && !contains(spot.location()->file, "-packages/");
    });
    return std::tuple(communicates(threads[thread]), is_own_script, process.threads[thread].cpu_seconds);
  };
  size_t best = 0;
  for (size_t thread = 1; thread < threads.size(); ++thread) {
    if (runs_users_code(threads[thread]) && (best == 0 || merit(thread) > merit(best))) best = thread;
  }
  return best;
}

Conduct conduct_of(const Rank& rank) {
  if (rank.spots.empty()) return Conduct::unseen;
  const double waiting = rank.waiting_share();
  const bool spins_unseen =
      rank.spot().frames.empty() && (rank.look->libraries.mpi || rank.look->libraries.device);
  if (waiting == 0 || (spins_unseen && waiting < kGlimpseShare)) return Conduct::absent;
  const bool only_polls =
      all(rank.spots, [](const Spot& spot) { return !spot.wait || spot.wait == FrameRole::poll; });
  if (only_polls) return waiting >= kPollingShare ? Conduct::waits : Conduct::goes_on;
  const bool stays = all(
      rank.spots, [&](const Spot& spot) { return is_same_line(spot.location(), rank.spot().location()); });
  return stays && waiting >= kAlwaysShare ? Conduct::waits : Conduct::goes_on;
}

}  // namespace

std::string communicator_of(const RecordedCall& call) {
  return call.operation.substr(0, call.operation.find(':')) + " " + call.group;
}

int Rank::samples() const {
  int total = 0;
  for (const Spot& spot : spots) total += spot.samples;
  return total;
}

double Rank::share(const std::function<bool(const Spot&)>& counts) const {
  double counted = 0;
  for (const Spot& spot : spots) counted += counts(spot) ? spot.samples : 0;
  return counted / std::max(samples(), 1);
}

double Rank::waiting_share() const {
  return share([](const Spot& spot) { return spot.wait.has_value(); });
}

bool Rank::is_ever(std::initializer_list<FrameRole> roles) const {
  return any(spots, [&](const Spot& spot) { return spot.roles.has_any(roles); });
}

const RecordedCall* Rank::unfinished_call() const {
  return look->recording
             ? first(look->recording->calls, [](const RecordedCall& call) { return !call.finished; })
             : nullptr;
}

const GpuActivity* Rank::gpu() const {
  if (!look->libraries.device) return nullptr;
  // In a container, the driver knows the rank by another pid.
  if (node->gpus.size() == 1) return node->gpus.data();
  // Many programs leave a context of every rank on the first GPU.
  const GpuActivity* least_shared = nullptr;
  for (const GpuActivity& each : node->gpus) {
    if (has(each.pids, look->process.pid) &&
        (least_shared == nullptr || each.pids.size() < least_shared->pids.size()))
      least_shared = &each;
  }
  return least_shared;
}

Rank read_rank(const NodeLook& node, const RankLook& look, FrameRoles& roles) {
  Rank rank{.node = &node, .look = &look};
  auto threads = mapped(look.process.threads, [&](const ThreadLook& thread) {
    return spots_of(look.process, thread, look, roles);
  });
  if (threads.empty()) return rank;
  const size_t leader = leading_thread(threads, look.process);
  for (size_t thread = 0; thread < threads.size(); ++thread) {
    if (threads[thread].empty()) continue;
    if (threads[thread][0].wait == FrameRole::collective) ++rank.calling_threads;
    if (thread != leader) rank.other_threads.add(threads[thread][0].roles);
  }
  rank.thread = &look.process.threads[leader];
  rank.spots = std::move(threads[leader]);
  rank.conduct = conduct_of(rank);
  // A rank that polls is shown at its poll.
  if (rank.conduct == Conduct::waits)
    std::stable_partition(rank.spots.begin(), rank.spots.end(),
                          [](const Spot& spot) { return spot.wait.has_value(); });
  return rank;
}

}  // namespace allclear::inspect
