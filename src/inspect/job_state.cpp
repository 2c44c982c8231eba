#include "inspect/job_state.h"

#include "base/units.h"
#include "inspect/missing_ranks.h"
#include "inspect/movement.h"
#include "inspect/phrases.h"

namespace allclear::inspect {
namespace {

// For all ranks to be started and to meet.
constexpr double kStartSeconds = 60;
constexpr size_t kMaxEvidenceLines = 8;

using Found = std::optional<JobFinding>;

// A profiler, or another look, stops a rank for moments, and it runs in between.
bool is_stopped(const Rank& rank) {
  if (rank.thread != nullptr && rank.thread->cpu_seconds > 0) return false;
  return !rank.spots.empty() &&
         all(rank.spots, [](const Spot& spot) { return spot.place->state == ThreadState::stopped; });
}

bool has_joined(const Rank& rank) {
  const RankLibraries& libraries = rank.look->libraries;
  return libraries.mpi || libraries.gloo || libraries.device;
}

bool is_starting(const Rank& rank) {
  const bool is_young = rank.look->age_seconds < kStartSeconds;
  const bool prepares =
      rank.is_ever({FrameRole::importing}) || (rank.is_ever({FrameRole::compiling}) && is_busy(rank));
  return (is_young && (!has_joined(rank) || rank.is_ever({FrameRole::joining}))) ||
         (prepares && rank.look->age_seconds < 2 * kStartSeconds);
}

bool serves(const Rank& rank) {
  const Spot& spot = rank.spot();
  if (spot.roles.has_any({FrameRole::loader, FrameRole::debugger})) return false;
  const bool is_fed_by_server = spot.roles.has_any({FrameRole::queue, FrameRole::futex}) &&
                                rank.other_threads.has_any({FrameRole::serving, FrameRole::event_loop});
  return spot.roles.has_any({FrameRole::serving, FrameRole::event_loop}) || is_fed_by_server ||
         spot.place->file == "stdin";
}

// As a server's other ranks do between requests.
bool waits_for_orders(const Rank* rank) {
  const std::string wait = lower(wait_text(*rank));
  const bool is_unknown = rank->unfinished_call() == nullptr && rank->spot().operation.empty();
  return is_unknown || rank->spot().wait == FrameRole::receive || contains(wait, "broadcast") ||
         contains(wait, "bcast") || wait.starts_with("scatter") || wait.starts_with("mpi_scatter") ||
         contains(wait, "mpi_wait");
}

class Judge {
 public:
  Judge(Job& job, const Inspection& inspection, FrameRoles& roles)
      : job_(job), inspection_(inspection), roles_(roles) {}

  Found judge() {
    const Ranks stopped = job_.where(is_stopped);
    if (stopped.size() == job_.ranks.size())
      return settle(JobState::idle, "All ranks are stopped, as by Ctrl-Z or by the scheduler.");
    if (stopped.empty() && has_moved(job_)) return judge_moving();
    job_.still_seconds = seconds_at_a_standstill(job_, inspection_.look_seconds);
    if (!stopped.empty()) return hang(blame_absent(job_, stopped, roles_));

    discount_own_gpu_work();
    waiters_ = job_.with(Conduct::waits);
    absent_ = job_.with(Conduct::absent);
    if (waiters_.empty())
      return absent_.empty() ? give_up("No rank could be read.") : judge_without_waiters();
    const bool only_join =
        all(waiters_, [](const Rank* rank) { return rank->spot().wait == FrameRole::joining; });
    if (only_join && any(job_.ranks, [](const Rank& rank) { return rank.look->age_seconds < kStartSeconds; }))
      return settle(JobState::starting, job_.missing.empty()
                                            ? ""
                                            : fmt::format("Yet to appear: {}.", numbers_text(job_.missing)));
    if (is_usual_pause(job_, *job_.still_seconds)) return judge_moving();
    if (Found found = find_missing_ranks(job_, inspection_)) return hang(std::move(*found));
    return absent_.empty() ? judge_all_waiting() : judge_absent();
  }

 private:
  Found settle(JobState state, const std::string& remark = "") {
    job_.state = state;
    if (state != JobState::idle) job_.still_seconds.reset();
    if (!remark.empty()) job_.remarks.push_back(remark);
    return std::nullopt;
  }

  Found hang(JobFinding found) {
    job_.state = JobState::hung;
    return found;
  }

  Found give_up(const std::string& why) {
    job_.is_judged = false;
    return settle(any(job_.ranks, is_busy) ? JobState::running : JobState::idle, why);
  }

  Found judge_moving() {
    if (any(job_.ranks, [](const Rank& rank) {
          return is_starting(rank) && rank.is_ever({FrameRole::joining, FrameRole::importing});
        }))
      return settle(JobState::starting);
    Found slow = find_slow_ranks(job_, roles_);
    settle(slow ? JobState::slow : JobState::running);
    return slow;
  }

  // A rank that waits for its GPU without having called a collective, while others have, waits for none of
  // them.
  void discount_own_gpu_work() {
    if (all(job_.ranks, [](const Rank& rank) { return rank.unfinished_call() == nullptr; })) return;
    for (Rank& rank : job_.ranks) {
      const bool is_unsure =
          rank.conduct == Conduct::waits && (rank.spot().wait == FrameRole::device || rank.spot().is_guess);
      if (is_unsure && rank.look->recording && rank.unfinished_call() == nullptr)
        rank.conduct = Conduct::absent;
    }
  }

  Found judge_without_waiters() {
    const auto works = [](const Rank* rank) { return is_busy(*rank) || file_bytes_of(*rank) > 0; };
    const auto is_blocked = [](const Rank* rank) {
      const Spot& spot = rank->spot();
      return spot.place->state == ThreadState::in_kernel ||
             spot.roles.has_any({FrameRole::build_lock, FrameRole::file_lock});
    };
    if (!any(absent_, works) && all(absent_, is_blocked)) return hang(blame_absent(job_, absent_, roles_));
    if (any(job_.ranks, is_starting)) return settle(JobState::starting);
    if (all(absent_, [](const Rank* rank) { return serves(*rank); })) return settle(JobState::idle);
    // Without a native stack, spinning in MPI or on a GPU looks like work.
    const bool may_spin_unseen = any(absent_, [](const Rank* rank) {
      const bool spins_to_wait = rank->look->libraries.mpi || rank->look->libraries.device;
      return spins_to_wait && rank->spots.size() == 1 && rank->spot().is_running() &&
             rank->spot().place->native.empty();
    });
    if (may_spin_unseen)
      return give_up("Without their native stacks, ranks that work can't be told from ranks that wait.");
    if (any(absent_, works)) return settle(JobState::running);
    if (any(absent_, [](const Rank* rank) { return rank->is_ever({FrameRole::loader}); }))
      return give_up(
          "No rank waits for another, but they get nothing from their data loaders. Look again in a while.");
    const bool is_plain =
        all(absent_, [](const Rank* rank) { return !rank->spot().frames.empty() || has_joined(*rank); });
    return is_plain ? settle(JobState::idle, "No rank waits for another.")
                    : give_up("The ranks sleep, and what for can't be read.");
  }

  // Why the others' wait for these ranks is no fault, or "".
  [[nodiscard]] std::string excuse() const {
    for (const Rank* rank : absent_) {
      if (file_bytes_of(*rank) == 0) continue;
      return fmt::format("The others wait for rank {}, which read or wrote {} during the look{}.",
                         rank->number, format_bytes(file_bytes_of(*rank)),
                         at_text(rank->spot().location(), *rank));
    }
    if (job_.still_seconds > kLongestWorkSeconds ||
        !all(absent_, [](const Rank* rank) { return is_busy(*rank); }))
      return "";
    const bool does_real_work = all(absent_, [](const Rank* rank) {
      return rank->spots.size() > 1 && rank->is_ever({FrameRole::model, FrameRole::saving});
    });
    const bool others_are_done =
        all(waiters_, [](const Rank* rank) { return rank->spot().wait == FrameRole::finishing; });
    if (!does_real_work && !others_are_done && absent_.size() <= waiters_.size()) return "";
    return fmt::format("For {}, the others have waited for {}, which {} busy{}.",
                       duration_text(*job_.still_seconds), ranks_text(absent_),
                       verb_for(absent_, "is", "are"), at_text(absent_[0]->spot().location(), *absent_[0]));
  }

  Found judge_absent() {
    if (all(absent_, [](const Rank* rank) { return serves(*rank); }) && all(waiters_, waits_for_orders))
      return settle(JobState::idle);
    const auto prepares = [](const Rank* rank) {
      return is_starting(*rank) && (is_busy(*rank) || !has_joined(*rank));
    };
    const bool has_begun = any(waiters_, [](const Rank* rank) {
      return rank->unfinished_call() != nullptr && rank->unfinished_call()->sequence > kStartUpCalls;
    });
    if (all(absent_, prepares) && !has_begun &&
        all(waiters_, [](const Rank* rank) { return has_joined(*rank); }))
      return settle(JobState::starting);
    if (const std::string reason = excuse(); !reason.empty()) return settle(JobState::running, reason);
    // One that only waits for its own GPU, or that computes, is rather a bystander of one that sleeps.
    const Ranks asleep = filtered(absent_, [](const Rank* rank) { return !is_busy(*rank); });
    const bool waiters_only_use_gpu = all(waiters_, [](const Rank* rank) {
      return rank->spot().wait == FrameRole::device && rank->unfinished_call() == nullptr;
    });
    if (waiters_only_use_gpu &&
        (asleep.empty() || !any(waiters_, [](const Rank* rank) { return rank->look->libraries.device; })))
      return settle(JobState::running);
    return hang(blame_absent(job_, asleep.empty() ? absent_ : asleep, roles_));
  }

  Found judge_all_waiting() {
    Found found = find_clean_up(job_, roles_);
    if (!found) found = find_dead_link(job_);
    if (!found) found = find_mismatch(job_, roles_);
    for (const NcclStatus& status : inspection_.nccl) {
      const auto is_asked = [&](const Rank& rank) {
        return rank.node->node == status.node && rank.look->process.pid == status.pid;
      };
      if (!found && any(job_.ranks, is_asked)) found = find_odd_launch_count(job_, status.text);
    }
    if (!found && job_.missing.empty()) found = find_absent_without_stacks(job_);
    if (found) return hang(std::move(*found));
    if (!job_.with(Conduct::unseen).empty() || !job_.missing.empty())
      return give_up("All ranks that were seen wait. Whom they wait for may be among the rest.");
    if (!would_show_movement(job_))
      return give_up("All ranks seem to wait, but whether their work goes on meanwhile can't be seen.");
    Finding finding{.cause = "unexplained",
                    .severity = Severity::error,
                    .confidence = Confidence::observed,
                    .summary = "All ranks wait, and none differs from the rest.",
                    .evidence = {waiters_text(waiters_)},
                    .advice = "live"};
    for (const NodeLook& node : inspection_.looks) {
      for (const std::string& counter : node.rising_counters) {
        if (finding.evidence.size() < kMaxEvidenceLines)
          finding.evidence.push_back(fmt::format("On {}, {}.", inspection_.cluster.name(node.node), counter));
      }
    }
    return hang({.finding = finding});
  }

  Job& job_;
  const Inspection& inspection_;
  FrameRoles& roles_;
  Ranks waiters_;
  Ranks absent_;
};

}  // namespace

std::optional<JobFinding> judge_job(Job& job, const Inspection& inspection, FrameRoles& roles) {
  return Judge(job, inspection, roles).judge();
}

}  // namespace allclear::inspect
