// How a job ended, where no exception and no library says why.
#include <csignal>
#include <functional>

#include "base/lists.h"
#include "explain/inferences.h"

namespace allclear::explain {
namespace {

constexpr int64_t kMinute = 60000;
constexpr int64_t kHour = 60 * kMinute;
constexpr int64_t kWidestTimeZoneGap = 13 * kHour;
// Jobs fall silent to evaluate and to save, so it takes much to call that a hang.
constexpr int64_t kLongSilence = 45 * kMinute;
constexpr int64_t kSilentSteps = 20;
constexpr uint64_t kKillLines = 8;  // What the scheduler and the launcher print before the reason.
constexpr uint64_t kLastWordsLines = 40;

// The time between the last step and the kill, if that is far more than the steps took.
std::optional<int64_t> long_silence(const std::vector<const Milestone*>& milestones, const Sighting& kill) {
  if (milestones.size() < 2 || kill.time == 0) return std::nullopt;
  const Milestone& last = *milestones.back();
  if (last.signature->kind != SignKind::progress || !last.signature->name.empty()) return std::nullopt;
  if (last.line.line + kKillLines < kill.line) return std::nullopt;
  int64_t pace = 0;
  for (size_t i = 1; i < milestones.size(); ++i) {
    if (milestones[i - 1]->line.time > 0)
      pace = std::max(pace, milestones[i]->line.time - milestones[i - 1]->line.time);
  }
  const int64_t silence = kill.time - last.line.time;
  if (last.line.time == 0 || silence < std::max(kLongSilence, kSilentSteps * pace)) return std::nullopt;
  // Whole hours, and no more than a step besides, are what two clocks in different time zones give.
  if (silence < kWidestTimeZoneGap && silence % kHour <= pace) return std::nullopt;
  return silence;
}

std::optional<Suspect> hang_before(const Suspect& ending, const Evidence& evidence) {
  const Sighting& kill = *ending.lines[0];
  const auto& milestones = evidence.story().runs[kill.source]->milestones;
  const auto silence = long_silence(milestones, kill);
  if (ending.cause != "time-limit" || !silence) return std::nullopt;
  return Suspect{
      .cause = "rank-stuck",
      .confidence = Confidence::possible,
      .precedence = Precedence::echo,
      .says = fmt::format("The job made steady steps, and then none in the {} minutes before its time limit. "
                          "It seems to have hung, and more time would not help.",
                          *silence / kMinute),
      .lines = {&milestones.back()->line},
      .support = {&kill},
      .blamed = std::vector<Origin>{},
      .rivals = {"time-limit", "collective-mismatch"}};
}

// Whether the job was in trouble already, so that the kill only put an end to that.
bool follows_trouble(const Sighting& kill, const Suspects& others, const Evidence& evidence) {
  const auto before = [&](const Sighting* line) {
    return line->source == kill.source && line->order < kill.order;
  };
  return evidence.shows("collective-timeout") || evidence.shows("gloo-timeout") ||
         any(others, [&](const Suspect& other) {
           return other.severity == Severity::error && any(other.lines, before);
         });
}

// A line about a lost node comes from another one.
std::vector<Origin> nodes_named_in(const Lines& lines) {
  return mapped(first_by_value(lines, "node"), [](const auto& entry) { return Origin{entry.first}; });
}

// The ranks that only report the loss of another.
std::set<int64_t> victims_in(const Evidence& evidence) {
  std::set<int64_t> victims;
  for (const Sighting* line : evidence.lines("peer-gone")) {
    if (line->origin.rank) victims.insert(*line->origin.rank);
  }
  return victims;
}

// The error that the program printed last before its launcher gave up.
const Sighting* last_words(const Sighting& end, const Evidence& evidence) {
  std::set<uint64_t> understood;
  for (const Sign& sign : evidence.story().signs) {
    if (sign.signature->kind != SignKind::symptom && sign.signature->kind != SignKind::noise) continue;
    for (const Sighting* line : sign.lines) understood.insert(line->order);
  }
  const Sighting* found = nullptr;
  for (const Sighting* line : evidence.lines("complaint")) {
    if (line->source != end.source || understood.contains(line->order) || contains(line->text, "Traceback"))
      continue;
    if (line->line + kLastWordsLines < end.line || line->line > end.line + kKillLines) continue;
    // Output and the launcher's own messages take different ways, so they may swap.
    if (line->order < end.order || found == nullptr) found = line;
  }
  return found;
}

// Launchers of several nodes report, and each only of victims: the rank that went away did so without an
// error.
std::optional<Suspect> early_leaver(const Evidence& evidence, const std::set<int64_t>& victims) {
  const Lines exits = evidence.lines("rank-exit");
  const auto is_victim = [&](const Sighting* line) {
    return line->integer("code") == -SIGABRT || victims.contains(line->origin.rank.value_or(-1));
  };
  if (first_by_value(exits, "node").size() < 2 || victims.empty() || !all(exits, is_victim))
    return std::nullopt;
  return Suspect{
      .cause = "collective-mismatch",
      .confidence = Confidence::possible,
      .precedence = Precedence::echo,
      .says =
          "A rank went away, and no launcher in this log reports its failure. It may have had fewer "
          "batches than the others, and left in good order.",
      .lines = {evidence.lines("peer-gone")[0]},
      .blamed = std::vector<Origin>{},
      .rivals = {"rank-died", "link-down"}};
}

}  // namespace

void weigh_endings(const Evidence& evidence, Suspects& suspects) {
  const auto is_kill = [](const Suspect& each) { return each.precedence == Precedence::ending; };
  const Suspects others = filtered(suspects, std::not_fn(is_kill));
  Suspects hangs;
  bool decisive = false;
  for (Suspect& suspect : suspects) {
    if (suspect.cause == "node-failed") suspect.blamed = nodes_named_in(suspect.lines);
    if (!is_kill(suspect) || suspect.severity != Severity::error) continue;
    suspect.blamed.emplace();
    if (const auto hang = hang_before(suspect, evidence)) hangs.push_back(*hang);
    if (follows_trouble(*suspect.lines[0], others, evidence)) {
      suspect.precedence = Precedence::symptom;
      suspect.confidence = Confidence::possible;
    }
    decisive = decisive || suspect.confidence == Confidence::observed;
  }
  // The scheduler's word outweighs a guess from another file.
  if (decisive)
    std::erase_if(suspects, [](const Suspect& each) { return each.confidence == Confidence::possible; });
  append(suspects, hangs);
}

void blame_exits(const Evidence& evidence, Suspects& suspects) {
  Lines ends = evidence.lines("job-failed");
  append(ends, evidence.lines("launcher-failed"));
  const auto tells_more = [](const Suspect& each) {
    return each.severity == Severity::error &&
           (each.precedence <= Precedence::echo || each.confidence != Confidence::possible);
  };
  if (ends.empty() || any(suspects, tells_more)) return;
  const std::set<int64_t> victims = victims_in(evidence);
  if (const auto leaver = early_leaver(evidence, victims)) {
    suspects.push_back(*leaver);
    return;
  }
  const bool of_the_network = any(evidence.story().signs, [&](const Sign& sign) {
    return sign.signature->kind == SignKind::symptom && !sign.signature->rivals.empty() &&
           sign.signature->name != "peer-gone" && evidence.holds(sign);
  });
  if (of_the_network || evidence.shows("library-error")) return;

  const Sighting* end = *std::ranges::min_element(ends, {}, &Sighting::order);
  const Lines reports = evidence.lines("first-failure");
  const auto* report =
      first(reports, [&](const Sighting* line) { return !victims.contains(line->origin.rank.value_or(-1)); });
  // In Python, a rank that loses a peer ends with an error too, and then the launcher's word isn't enough.
  const Lines losses = evidence.lines("peer-gone");
  const bool victims_unknown = victims.empty() && !evidence.story().exceptions.empty();
  if (!losses.empty() && (victims_unknown || report == nullptr)) return;
  Suspect suspect{.cause = "rank-died",
                  .confidence = Confidence::possible,
                  .precedence = Precedence::echo,
                  .says = "A rank ended with an error, and this log doesn't hold its reason.",
                  .lines = {report != nullptr ? *report : end},
                  .support = {end},
                  .where = "status"};
  if (report != nullptr) suspect.blamed = {{(*report)->origin}};
  const Sighting* words = last_words(*end, evidence);
  if (words != nullptr && (losses.empty() || words->order < losses[0]->order)) {
    suspect.says = "The program printed an error, and ended the job.";
    suspect.support.insert(suspect.support.begin(), suspect.lines[0]);
    suspect.lines = {words};
    suspect.where = "message";
  }
  suspects.push_back(suspect);
}

}  // namespace allclear::explain
