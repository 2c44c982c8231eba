#include "base/files.h"
#include "base/units.h"
#include "inspect/blame.h"
#include "inspect/lateness.h"
#include "inspect/movement.h"
#include "inspect/phrases.h"

namespace allclear::inspect {
namespace {

constexpr double kMinExtraWork = 0.08;
// Cores that share a cache or a host differ by this much at the same work.
constexpr double kMinShareForSameWork = 0.28;
constexpr double kMinExtraQueueing = 0.15;
// A look sees too little of a step this long to say where it goes.
constexpr double kLongDelaySeconds = 0.5;
constexpr double kLoadedGpu = 0.8;
constexpr double kLowAgainstPeers = 0.6;
constexpr double kLowAgainstTop = 0.35;
constexpr size_t kMaxCompared = 64;

// The share of its running samples in which a rank had a CPU. In the rest it only stood in line for one.
double had_cpu(const Rank& rank) {
  const double wanted = rank.thread->cpu_seconds + rank.thread->queued_seconds;
  return wanted > 0 ? rank.thread->cpu_seconds / wanted : 1;
}

double queued_share(const Rank& rank) {
  return rank.share([](const Spot& spot) { return spot.is_running(); }) * (1 - had_cpu(rank));
}

// The share of the look that a rank spent on its own work at such spots.
double work_at(const Rank& rank, const std::function<bool(const Spot&)>& counts) {
  const auto share = [&](bool running) {
    return rank.share(
        [&](const Spot& spot) { return !spot.wait && spot.is_running() == running && counts(spot); });
  };
  return share(true) * had_cpu(rank) + share(false);
}

// The Python code in which some rank was found spinning for its GPU or for the others. A native stack is
// taken only once at each place, if at all, so the same spinning may pass for work in another rank.
class SpinningPlaces {
 public:
  explicit SpinningPlaces(const Ranks& ranks) {
    for (const Rank* rank : ranks) {
      for (const Spot& spot : rank->spots) {
        if (spot.wait && is_running_python(spot)) frames_.push_back(innermost_python(spot));
      }
    }
  }

  [[nodiscard]] bool has(const Spot& spot) const {
    return is_running_python(spot) &&
           any(frames_, [&](const CodeFrame* frame) { return is_same_line(frame, innermost_python(spot)); });
  }

 private:
  static bool is_running_python(const Spot& spot) { return spot.is_running() && !spot.place->python.empty(); }
  static const CodeFrame* innermost_python(const Spot& spot) {
    return spot.frames.at(spot.place->native.size());
  }

  Frames frames_;
};

// How much more of it the culprit has than the others.
double extra(const Rank& culprit, const Ranks& others, const std::function<double(const Rank&)>& measure) {
  return measure(culprit) - median_of(mapped(others, [&](const Rank* rank) { return measure(*rank); }));
}

// Null if it did nothing but wait.
const Spot* costliest_spot(const Rank& culprit, const Ranks& others, const SpinningPlaces& spinning) {
  const Spot* best = nullptr;
  double most = 0;
  for (const Spot& spot : culprit.spots) {
    const auto is_same = [&](const Spot& other) { return is_same_line(other.location(), spot.location()); };
    if (spot.wait || spinning.has(spot)) continue;
    const double cost = extra(culprit, others, [&](const Rank& rank) { return work_at(rank, is_same); });
    if (cost <= most) continue;
    best = &spot;
    most = cost;
  }
  return best;
}

bool is_common_work(const Spot& spot, const Ranks& others) {
  const auto is_same = [&](const Spot& other) { return is_same_line(other.location(), spot.location()); };
  return spot.is_running() && work_at(*others[0], is_same) > work_at(*others[0], std::not_fn(is_same));
}

// Why it stands in line for a CPU, or "" if nothing shows.
std::string crowding_text(const Rank& culprit, const Ranks& others) {
  Strings reasons;
  if (extra(culprit, others, [](const Rank& rank) { return rank.look->cpu_count; }) < 0)
    reasons.push_back(fmt::format("it may only use CPU {}", culprit.look->cpus));
  // What all ranks have beside them sets none apart, unless this one can't get out of its way.
  const bool is_shared_lot = all(others, [&](const Rank* rank) {
    return rank->node == culprit.node && rank->look->cpus == culprit.look->cpus;
  });
  if (!culprit.node->neighbours.empty() && !is_shared_lot) {
    const BusyProcess& neighbour = culprit.node->neighbours[0];
    reasons.push_back(
        fmt::format("{} (pid {}) takes {:.1f} CPUs there", neighbour.name, neighbour.pid, neighbour.cpus));
  }
  if (reasons.empty()) return "";
  return fmt::format("It stands in line for a CPU {:.0f}% of the time: {}.", 100 * queued_share(culprit),
                     listed(reasons));
}

std::string spending_text(const Spot& spot, const Rank& rank) {
  if (spot.place->file.starts_with('/') || spot.place->state == ThreadState::in_kernel)
    return fmt::format("There it waits for files; it moved {} during the look.",
                       format_bytes(file_bytes_of(rank)));
  if (spot.roles.has(FrameRole::loader)) return "That is in its data loader.";
  return spot.is_running() ? "There it computes." : "There it sleeps, and uses no CPU.";
}

Finding slow_finding(std::string summary, Strings evidence, const char* advice) {
  return {.cause = "rank-slow",
          .severity = Severity::warning,
          .confidence = Confidence::observed,
          .summary = std::move(summary),
          .evidence = std::move(evidence),
          .advice = advice};
}

// A rank that is late for no reason that shows may only have been unlucky with the scheduler, so it isn't
// named.
std::optional<JobFinding> explain_lateness(const Job& job, const Lateness& lateness, FrameRoles& roles) {
  const Rank& culprit = *lateness.ranks[0];
  const std::set<const Rank*> late(lateness.ranks.begin(), lateness.ranks.end());
  Ranks others = job.where([&](const Rank& rank) { return !rank.spots.empty() && !late.contains(&rank); });
  others.resize(std::min(others.size(), kMaxCompared));
  if (culprit.spots.empty() || others.empty()) return std::nullopt;
  const SpinningPlaces spinning(others);
  const auto is_sure_work = [&](const Spot& spot) { return !spinning.has(spot); };
  const double extra_work =
      extra(culprit, others, [&](const Rank& rank) { return work_at(rank, is_sure_work); });
  const std::string crowding =
      extra(culprit, others, queued_share) >= kMinExtraQueueing ? crowding_text(culprit, others) : "";
  const bool is_crowded = !crowding.empty() && extra(culprit, others, queued_share) > extra_work;
  // A GPU's calls are recorded when they are queued. A rank that reads its loss at each step queues them
  // later than those that run ahead, and its GPU is no later for that.
  const bool is_long_delay =
      lateness.seconds.value_or(0) >= kLongDelaySeconds && !culprit.look->libraries.device;
  if (!is_crowded && extra_work < kMinExtraWork && !is_long_delay) return std::nullopt;
  const Spot* spot = is_crowded ? first(culprit.spots, [](const Spot& each) { return !each.wait; })
                                : costliest_spot(culprit, others, spinning);
  if (spot != nullptr && spot->roles.has_any({FrameRole::saving, FrameRole::importing, FrameRole::serving}))
    return std::nullopt;

  if (!is_crowded && spot != nullptr && lateness.share < kMinShareForSameWork &&
      is_common_work(*spot, others))
    return std::nullopt;

  const CodeFrame* location = spot != nullptr ? location_behind(*spot, culprit, roles) : nullptr;
  const std::string by = lateness.seconds ? " by " + duration_text(*lateness.seconds) : "";
  const std::string where =
      location != nullptr ? fmt::format(" The time goes to {}.", frame_text(*location, culprit)) : "";
  const std::string summary = fmt::format(
      "{} {} late{} at every step, which costs the job {:.0f}% of its time.{}", subject_text(lateness.ranks),
      verb_for(lateness.ranks, "is", "are"), by, 100 * lateness.share, where);
  const std::string spending = location != nullptr ? spending_text(*spot, culprit) : "";
  return blame(lateness.ranks, location,
               slow_finding(summary, {is_crowded ? crowding : spending, lateness.evidence},
                            is_crowded ? "crowded" : ""));
}

// The higher of the middle two, among the GPUs with the same top clock. Other models are no measure.
double usual_megahertz(const Ranks& loaded, int top_megahertz) {
  std::vector<int> clocks;
  for (const Rank* rank : loaded) {
    if (rank->gpu()->top_megahertz == top_megahertz) clocks.push_back(rank->gpu()->megahertz);
  }
  std::ranges::sort(clocks);
  return clocks.at(clocks.size() / 2);
}

std::optional<JobFinding> find_low_clocks(const Job& job) {
  const Ranks loaded = job.where([](const Rank& rank) {
    const GpuActivity* gpu = rank.gpu();
    return gpu != nullptr && gpu->busy >= kLoadedGpu && gpu->megahertz > 0 && gpu->top_megahertz > 0;
  });
  std::map<int, double> usual;  // By top clock.
  for (const Rank* rank : loaded) {
    const int top = rank->gpu()->top_megahertz;
    if (!usual.contains(top)) usual[top] = usual_megahertz(loaded, top);
  }
  const Ranks slow = filtered(loaded, [&](const Rank* rank) {
    const GpuActivity& gpu = *rank->gpu();
    return gpu.megahertz <
           std::max(kLowAgainstPeers * usual.at(gpu.top_megahertz), kLowAgainstTop * gpu.top_megahertz);
  });
  if (slow.empty()) return std::nullopt;
  const GpuActivity& gpu = *slow[0]->gpu();
  const std::string summary =
      fmt::format("{} {} a GPU that runs at {} MHz under load, and could do {}.", subject_text(slow),
                  verb_for(slow, "has", "have"), gpu.megahertz, gpu.top_megahertz);
  return blame(slow, nullptr,
               slow_finding(summary,
                            {fmt::format("It is GPU {}. The job's GPUs usually run at {:.0f} MHz.", gpu.index,
                                         usual.at(gpu.top_megahertz))},
                            "clock"));
}

// Ranks that are all bound to the same few CPUs are all alike, and none is late.
std::optional<JobFinding> find_shared_binding(const Job& job) {
  std::map<std::pair<NodeId, std::string>, Ranks> bound;
  for (const Rank& rank : job.ranks) {
    if (!rank.spots.empty() && rank.look->cpu_count < rank.node->cpu_count)
      bound[{rank.node->node, rank.look->cpus}].push_back(&rank);
  }
  Ranks culprits;
  for (const auto& [place, ranks] : bound) {
    const bool stand_in_line =
        all(ranks, [](const Rank* rank) { return queued_share(*rank) >= 2 * kMinExtraQueueing; });
    if (std::ssize(ranks) > ranks[0]->look->cpu_count && stand_in_line) append(culprits, ranks);
  }
  if (culprits.empty()) return std::nullopt;
  const Rank& one = *culprits[0];
  const Spot* work = first(one.spots, [](const Spot& spot) { return !spot.wait; });
  const std::string summary = fmt::format("{} are bound to the same CPUs ({}), though the node has {}.",
                                          subject_text(culprits), one.look->cpus, one.node->cpu_count);
  return blame(culprits, work != nullptr ? work->location() : nullptr,
               slow_finding(summary,
                            {fmt::format("Rank {} stands in line for a CPU {:.0f}% of the time.", one.number,
                                         100 * queued_share(one))},
                            "crowded"));
}

}  // namespace

std::optional<JobFinding> find_slow_ranks(const Job& job, FrameRoles& roles) {
  if (auto found = find_low_clocks(job)) return found;
  for (const auto measure : {lateness_by_recorder, lateness_by_waiting}) {
    const auto lateness = measure(job);
    if (auto found = lateness ? explain_lateness(job, *lateness, roles) : std::nullopt) return found;
  }
  return find_shared_binding(job);
}

}  // namespace allclear::inspect
