#include "inspect/blame.h"
#include "inspect/movement.h"
#include "inspect/phrases.h"

namespace allclear::inspect {
namespace {

// A shorter standstill may be only a long step.
constexpr double kSureSeconds = 60;
// Polling a socket, or yielding, is the kernel's time. Computing is not.
constexpr double kPollingSystemShare = 0.15;
constexpr double kComputingSystemShare = 0.03;
// The kernel keeps these times in ticks of up to 10 ms.
constexpr double kSilenceMarginSeconds = 0.011;

bool is_in_trouble(const Spot& spot) {
  const std::string& exception = spot.place->exception;
  return !exception.empty() && !exception.starts_with("GeneratorExit") &&
         !exception.starts_with("StopIteration");
}

std::string exception_text(const Rank& rank, FrameRoles& roles) {
  if (!is_in_trouble(rank.spot())) return "";
  const Place& place = *rank.spot().place;
  const Frames own =
      own_frames(mapped(place.raised_at, [&](size_t id) { return &rank.look->process.frames.at(id); }),
                 *rank.look, roles);
  return fmt::format("It is handling {}{}.", place.exception,
                     own.empty() ? "" : ", raised" + at_text(own[0], rank));
}

std::string advice_for(const Spot& spot) {
  if (spot.place->state == ThreadState::stopped) return "stopped";
  if (spot.frames.empty()) return "unread";
  if (spot.roles.has(FrameRole::build_lock)) return "build-lock";
  if (!spot.place->file_system.empty()) return "mount";
  return is_in_trouble(spot) ? "exception" : "live";
}

// A loop stands at several lines. The one where it spends most is shown.
const Spot& commonest_line(const Rank& rank) {
  const auto weight = [&](const Spot& spot) {
    return rank.share([&](const Spot& other) { return is_same_line(other.location(), spot.location()); });
  };
  return *std::ranges::max_element(rank.spots, {}, weight);
}

double system_share(const Rank& rank) {
  return rank.thread->system_seconds / std::max(rank.thread->cpu_seconds, 0.1);
}

// Nothing in a short look tells an endless loop from work that will end.
bool may_only_work_long(const Job& job, const Rank& culprit) {
  return is_busy(culprit) && job.still_seconds.value_or(0) <= kLongestWorkSeconds;
}

Confidence confidence_in_absence(const Job& job, const Rank& culprit, const Ranks& waiters) {
  if (culprit.spot().place->state == ThreadState::stopped) return Confidence::observed;
  if (waiters.empty() || may_only_work_long(job, culprit)) return Confidence::possible;
  const bool waiters_may_compute = any(waiters, [](const Rank* rank) {
    return rank->spot().frames.empty() && rank->spot().is_running() &&
           system_share(*rank) < kPollingSystemShare;
  });
  const bool may_be_only_slow =
      !would_show_movement(job) && culprit.thread->wake_ups > 1 && !culprit.look->libraries.gloo;
  if (waiters_may_compute || may_be_only_slow) return Confidence::possible;
  const bool is_sure =
      job.still_seconds >= kSureSeconds && !is_busy(culprit) && !culprit.spot().frames.empty();
  return is_sure ? Confidence::observed : Confidence::likely;
}

// When it last sent to another rank, by the controller's clock. Nothing if it has no connection to any.
std::optional<double> last_sent(const Job& job, const Rank& rank) {
  std::optional<double> latest;
  for (const SocketLook& socket : rank.look->sockets) {
    const double time = rank.node->ended - rank.node->clock_offset - socket.seconds_since_sent;
    if (job.peer(rank, socket) != nullptr) latest = std::max(latest.value_or(time), time);
  }
  return latest;
}

// A rank that enters a Gloo collective tells its peers so. The one that hasn't come was the first to fall
// silent.
const Rank* first_to_fall_silent(const Job& job) {
  std::vector<std::pair<double, const Rank*>> times;
  for (const Rank& rank : job.ranks) {
    const auto time = last_sent(job, rank);
    if (!time || !rank.look->libraries.gloo || rank.look->libraries.device) return nullptr;
    times.emplace_back(*time, &rank);
  }
  std::ranges::sort(times);
  if (times.size() < 2) return nullptr;
  const double margin =
      kSilenceMarginSeconds + times[0].second->node->clock_error + times[1].second->node->clock_error;
  return times[1].first - times[0].first > margin ? times[0].second : nullptr;
}

}  // namespace

JobFinding blame_absent(const Job& job, const Ranks& culprits, FrameRoles& roles) {
  const Rank& culprit = *culprits[0];
  const Spot& spot = commonest_line(culprit);
  const CodeFrame* location = location_behind(spot, culprit, roles);
  const Ranks waiters = job.where([&](const Rank& rank) {
    return rank.conduct == Conduct::waits && rank.spot().place->state != ThreadState::stopped;
  });
  const std::string doing = doing_text(culprit) + at_text(location, culprit);
  const bool are_alike =
      all(culprits, [&](const Rank* rank) { return doing_text(*rank) == doing_text(culprit); });
  Finding finding{
      .cause = "rank-stuck",
      .severity = Severity::error,
      .confidence = confidence_in_absence(job, culprit, waiters),
      .summary =
          are_alike ? fmt::format("{} {} {}.", subject_text(culprits), verb_for(culprits, "is", "are"), doing)
                    : fmt::format("{} don't come to the others. Rank {} is {}.", subject_text(culprits),
                                  culprit.number, doing),
      .evidence = {exception_text(culprit, roles)},
      .advice = advice_for(spot),
      .values = {{"node", culprit.node_name}, {"pid", std::to_string(culprit.look->process.pid)}}};
  if (!waiters.empty()) append(finding.evidence, {waiters_text(waiters), parting_text(culprit, *waiters[0])});
  if (may_only_work_long(job, culprit))
    finding.evidence.emplace_back(
        "It works, so this may be a long step, such as an evaluation, and no hang.");
  if (location != spot.location())
    finding.evidence.push_back("That line is a worker's. The rank waits for it" +
                               at_text(spot.location(), culprit) + ".");
  if (spot.frames.empty() && !spot.place->kernel.empty())
    finding.evidence.push_back("The kernel has it in " + spot.place->kernel + ".");
  return blame(culprits, location, std::move(finding));
}

std::optional<JobFinding> find_clean_up(const Job& job, FrameRoles& roles) {
  const Ranks waiters = job.with(Conduct::waits);
  // Python has shut down by the time that mpi4py finalises MPI, so no exception can be read.
  const auto has_left_script = [](const Rank* rank) {
    const bool is_python = contains(rank->look->executable, "python");
    return is_python && rank->spot().wait == FrameRole::finishing && rank->spot().place->python.empty();
  };
  const auto cleans_up = [&](const Rank* rank) {
    return is_in_trouble(rank->spot()) || has_left_script(rank);
  };
  const Ranks culprits = filtered(waiters, cleans_up);
  const Ranks others = filtered(waiters, std::not_fn(cleans_up));
  if (culprits.empty() || others.empty()) return std::nullopt;
  const Rank& culprit = *culprits[0];
  // If most have ended in good order, it is the rest that has a collective too many.
  if (has_left_script(&culprit) && culprits.size() > others.size()) return std::nullopt;
  const char* after_what =
      has_left_script(&culprit) ? "the script has ended, by an exception or early" : "an exception";
  return blame(culprits, culprit.spot().location(),
               {.cause = "rank-stuck",
                .severity = Severity::error,
                .confidence = has_left_script(&culprit) ? Confidence::likely : Confidence::observed,
                .summary = fmt::format("{} {} in {}{}, after {}.", subject_text(culprits),
                                       verb_for(culprits, "waits", "wait"), wait_text(culprit),
                                       at_text(culprit.spot().location(), culprit), after_what),
                .evidence = {exception_text(culprit, roles), waiters_text(others)},
                .advice = "exception"});
}

std::optional<JobFinding> find_absent_without_stacks(const Job& job) {
  const Ranks waiters = job.with(Conduct::waits);
  if (!all(waiters, [](const Rank* rank) { return rank->spot().frames.empty(); })) return std::nullopt;
  const Ranks polling =
      filtered(waiters, [](const Rank* rank) { return system_share(*rank) >= kPollingSystemShare; });
  Ranks culprits = filtered(waiters, [](const Rank* rank) {
    return rank->spot().is_running() && system_share(*rank) <= kComputingSystemShare;
  });
  std::string sign = "It computes, while the others poll or yield their CPUs.";
  if (culprits.size() > polling.size() || culprits.size() + polling.size() < waiters.size()) culprits.clear();
  if (const Rank* silent = first_to_fall_silent(job)) {
    culprits = {silent};
    sign = "Every other rank has sent something since it last did.";
  }
  if (culprits.empty()) return std::nullopt;
  return blame(culprits, nullptr,
               {.cause = "rank-stuck",
                .severity = Severity::error,
                .confidence = Confidence::possible,
                .summary = fmt::format("{} {} not to have come to where the others wait.",
                                       subject_text(culprits), verb_for(culprits, "seems", "seem")),
                .evidence = {sign},
                .advice = "unread"});
}

}  // namespace allclear::inspect
