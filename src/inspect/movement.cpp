#include "inspect/movement.h"

namespace allclear::inspect {
namespace {

// NCCL's ranks, and its watchdogs, greet each other every second, also in a hang.
constexpr int64_t kHeartbeatBytes = 4096;
// UCX does so now and then, in less than any message takes.
constexpr int64_t kKeepAliveBytes = 32;
constexpr int64_t kRdmaHeartbeatBytes = int64_t{64} << 10;
// A GPU that only waits in NCCL counts as busy, but leaves its memory alone.
constexpr double kWorkingMemoryShare = 0.02;
constexpr double kBusyShare = 0.3;
constexpr double kUsualPauseFactor = 1.5;
constexpr int kMinUsualPauses = 2;
constexpr double kBusyChildSeconds = 1;
// A thread that collects metrics reads less in a look, and a thread that loads or saves moves more.
constexpr int64_t kMinHelperBytes = int64_t{8} << 20;

bool has_passed_data(const Job& job, const Rank& rank) {
  const RankLook& look = *rank.look;
  const int64_t idle_bytes = look.libraries.device ? kHeartbeatBytes : kKeepAliveBytes;
  const auto has_carried = [&](const SocketLook& socket) {
    // Ranks on nodes that weren't named are known by no socket.
    const bool may_lead_to_unseen =
        !job.missing.empty() && !socket.remote.is_loopback() && socket.bytes > kHeartbeatBytes;
    return (job.peer(rank, socket) != nullptr && socket.bytes > idle_bytes) || may_lead_to_unseen;
  };
  const bool sleeps_to_wait = look.libraries.gloo && !look.libraries.device && !look.libraries.mpi;
  const bool was_woken = sleeps_to_wait && look.sockets.empty() && !look.recording &&
                         rank.thread->wake_ups > 1 && rank.spot().wait != FrameRole::joining;
  return any(look.sockets, has_carried) || look.shared_memory_changed == true || was_woken;
}

// A collective read or write of MPI-IO lasts as long as the file system takes.
bool has_moved_data_in_mpi_io(const Rank& rank) {
  return rank.spot().operation.starts_with("MPI_File_") && rank.look->process.file_bytes > 0;
}

// These counters are a whole port's or GPU's, so they may be of something else.
bool has_active_hardware(const Rank& rank) {
  const GpuActivity* gpu = rank.gpu();
  const auto is_working = [](const GpuActivity& each) { return each.memory_busy >= kWorkingMemoryShare; };
  const bool gpu_works =
      gpu != nullptr ? is_working(*gpu) : rank.look->libraries.device && any(rank.node->gpus, is_working);
  return gpu_works || (rank.look->libraries.rdma && rank.node->rdma_bytes > kRdmaHeartbeatBytes);
}

// Its other children, such as a monitor, go on whatever the rank does.
bool waits_for_children(const Rank& rank) {
  return rank.is_ever(
      {FrameRole::loader, FrameRole::compiling, FrameRole::saving, FrameRole::child, FrameRole::file});
}

// A monitor's thread reads /proc also while the rank hangs. So other threads count only if the rank may be
// waiting for them.
int64_t file_bytes_of_threads(const Rank& rank) {
  const int64_t of_all = rank.look->process.file_bytes;
  if (rank.thread == nullptr || !rank.thread->io_bytes) return of_all;
  const bool may_wait_for_helpers =
      rank.is_ever({FrameRole::futex, FrameRole::queue, FrameRole::joining_thread, FrameRole::loader,
                    FrameRole::event_loop});
  if (rank.is_ever({FrameRole::saving}) || (may_wait_for_helpers && of_all >= kMinHelperBytes)) return of_all;
  // A loop that polls may print a line at each turn.
  const int64_t own = *rank.thread->io_bytes;
  return 2 * own >= of_all || own >= kMinHelperBytes ? of_all : 0;
}

}  // namespace

bool has_moved(const Job& job) {
  const auto has_gone_on = [](const Rank& rank) {
    return rank.conduct == Conduct::goes_on ||
           (rank.look->recording && rank.look->recording->calls_during_look > 0);
  };
  const Ranks waiters = job.with(Conduct::waits);
  if (any(job.ranks, has_gone_on) || any(waiters, [&](const Rank* rank) {
        return has_passed_data(job, *rank) || has_moved_data_in_mpi_io(*rank);
      }))
    return true;
  const Ranks absent = job.with(Conduct::absent);
  const bool has_surer_sign = !absent.empty() && all(absent, [](const Rank* rank) {
    return rank->look->recording || rank->thread->wake_ups == 0;
  });
  return !has_surer_sign && any(waiters, [](const Rank* rank) { return has_active_hardware(*rank); });
}

bool would_show_movement(const Job& job) {
  return all(job.with(Conduct::waits), [&](const Rank* rank) {
    const RankLook& look = *rank->look;
    if (rank->unfinished_call() != nullptr) return true;
    if (rank->spot().wait == FrameRole::device) return false;
    if (rank->spot().wait == FrameRole::joining || rank->spot().wait == FrameRole::finishing) return true;
    if (look.libraries.mpi) return !look.memory_denied;
    const bool has_peers =
        any(look.sockets, [&](const SocketLook& socket) { return job.peer(*rank, socket) != nullptr; });
    return !look.libraries.device && (!rank->spot().is_guess || (has_peers && !rank->spot().frames.empty()));
  });
}

double seconds_at_a_standstill(const Job& job, double look_seconds) {
  std::optional<double> by_recorder;
  std::optional<double> by_sockets;
  for (const Rank& rank : job.ranks) {
    const RankLook& look = *rank.look;
    if (rank.unfinished_call() != nullptr) {
      const double seconds = rank.node->ended - look.recording->calls.back().started;
      by_recorder = std::min(by_recorder.value_or(seconds), seconds);
    }
    // Only Gloo has no other way than its sockets.
    if (!look.libraries.gloo || look.libraries.device || look.libraries.mpi) continue;
    for (const SocketLook& socket : look.sockets) {
      const double seconds = std::min(socket.seconds_since_sent, socket.seconds_since_received);
      if (job.peer(rank, socket) != nullptr) by_sockets = std::min(by_sockets.value_or(seconds), seconds);
    }
  }
  const double known = by_sockets ? *by_sockets : by_recorder.value_or(0);
  return std::max(std::min(known, job.age_seconds + look_seconds), look_seconds);
}

bool is_usual_pause(const Job& job, double seconds) {
  return any(job.ranks, [&](const Rank& rank) {
    if (rank.unfinished_call() == nullptr) return false;
    const std::vector<RecordedCall>& calls = rank.look->recording->calls;
    int pauses = 0;
    for (size_t i = 1; i < calls.size(); ++i) {
      const bool is_next = communicator_of(calls[i]) != communicator_of(calls[i - 1]) ||
                           calls[i].sequence <= calls[i - 1].sequence + 1;
      const bool was_here = calls[i - 1].python == rank.unfinished_call()->python;
      if (is_next && was_here && (calls[i].started - calls[i - 1].started) * kUsualPauseFactor > seconds)
        ++pauses;
    }
    return pauses >= kMinUsualPauses;
  });
}

int64_t file_bytes_of(const Rank& rank) {
  int64_t bytes = file_bytes_of_threads(rank);
  if (!waits_for_children(rank)) return bytes;
  for (const ProcessLook& child : rank.look->children) bytes += child.file_bytes;
  return bytes;
}

bool is_busy(const Rank& rank) {
  const auto has_worked = [](const ProcessLook& child) {
    return any(child.threads, [](const ThreadLook& thread) {
      return thread.cpu_seconds + thread.queued_seconds > kBusyChildSeconds;
    });
  };
  return rank.share([](const Spot& spot) { return spot.is_running(); }) >= kBusyShare ||
         (waits_for_children(rank) && any(rank.look->children, has_worked));
}

}  // namespace allclear::inspect
