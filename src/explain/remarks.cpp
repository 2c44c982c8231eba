#include "explain/remarks.h"

#include "base/lists.h"
#include "explain/wording.h"

namespace allclear::explain {
namespace {

constexpr size_t kMaxHarmless = 6;
constexpr size_t kMaxSymptoms = 3;
constexpr size_t kMaxRunsTold = 64;

void add_harmless(const Evidence& evidence, Explanation& explanation) {
  const auto add = [&](const Sighting& line, const std::string& why) {
    const bool told = any(explanation.harmless, [&](const Harmless& each) { return each.why == why; });
    if (!told && explanation.harmless.size() < kMaxHarmless)
      explanation.harmless.push_back({quote(line, evidence), why});
  };
  for (const Sign& sign : evidence.story().signs) {
    const Signature& signature = *sign.signature;
    const bool passed = signature.kind == SignKind::signature && sign.outlived && signature.with.empty() &&
                        signature.without.empty() && (signature.transient || evidence.shows("failure"));
    if (passed) add(*sign.lines[0], "The job went on after it.");
    if (signature.kind == SignKind::noise && evidence.holds(sign)) add(*sign.lines[0], signature.says);
  }
  const auto& handled = evidence.story().handled;
  if (!handled.empty() && explanation.verdict != LogVerdict::unknown)
    add(handled[0]->raise->line, "This exception didn't end the job.");
}

void add_symptoms(const Evidence& evidence, Explanation& explanation) {
  Lines symptoms =
      mapped(evidence.story().exceptions, [](const Exception* each) { return &each->raise->line; });
  for (const Sign& sign : evidence.story().signs) {
    if (sign.signature->kind == SignKind::symptom && evidence.holds(sign)) symptoms.push_back(sign.lines[0]);
  }
  if (symptoms.empty()) symptoms = evidence.last_complaints();
  std::ranges::stable_sort(symptoms, [&](auto* a, auto* b) { return evidence.earlier(*a, *b); });
  for (const Sighting* symptom : symptoms) {
    if (explanation.symptoms.size() < kMaxSymptoms) add_once(explanation.symptoms, quote(*symptom, evidence));
  }
}

// A log that just stops: what the job was last seen to do, and what would tell more.
void add_last_phase(const Evidence& evidence, Explanation& explanation) {
  const Sighting* line = nullptr;
  const Signature* phase = nullptr;
  const auto consider = [&](const Signature* signature, const Sighting* candidate) {
    if (line != nullptr && !evidence.earlier(*line, *candidate)) return;
    line = candidate;
    phase = signature;
  };
  for (const Sign& sign : evidence.story().signs) {
    if (sign.signature->name == "phase" && evidence.holds(sign)) consider(sign.signature, sign.lines.back());
  }
  for (const Run* run : evidence.story().runs) {
    if (!run->milestones.empty()) consider(run->milestones.back()->signature, &run->milestones.back()->line);
  }
  if (phase == nullptr || phase->says.empty()) return;
  explanation.stopped = Stop{phase->says, quote(*line, evidence)};
  explanation.settle =
      phase->rivals.empty() ? kLookAtStacks : settling_command({}, evidence, explanation.nodes);
}

}  // namespace

void add_remarks(const Evidence& evidence, Explanation& explanation) {
  add_harmless(evidence, explanation);
  if (explanation.verdict != LogVerdict::unknown) return;
  add_symptoms(evidence, explanation);
  if (!evidence.shows("failure")) add_last_phase(evidence, explanation);
}

std::vector<RunSummary> summarise_runs(const std::vector<std::vector<Run>>& runs, const Evidence& evidence) {
  std::vector<RunSummary> summaries;
  for (size_t source = 0; source < runs.size(); ++source) {
    if (runs[source].size() < 2) continue;
    for (const Run& run : runs[source]) {
      RunSummary summary{.start = place_of({.source = source, .line = run.first_line}, evidence),
                         .judged = &run == evidence.story().runs[source]};
      if (run.succeeded()) summary.outcome = RunOutcome::succeeded;
      if (run.failure != nullptr) {
        summary.outcome = run.retried ? RunOutcome::retried : RunOutcome::failed;
        summary.end = quote(*run.failure, evidence);
      }
      if (summaries.size() < kMaxRunsTold || summary.judged) summaries.push_back(summary);
    }
  }
  return summaries;
}

std::vector<RankLife> lives_of_ranks(const Evidence& evidence) {
  std::map<int64_t, const Sighting*> progress;
  for (const Run* run : evidence.story().runs) {
    for (const Milestone* milestone : run->milestones) {
      if (const auto rank = milestone->line.origin.rank) progress[*rank] = &milestone->line;
    }
  }
  std::map<int64_t, const Sighting*> ends;
  const auto consider = [&](const Sighting* line) {
    if (!line->origin.rank) return;
    const Sighting*& end = ends[*line->origin.rank];
    if (end == nullptr || evidence.earlier(*line, *end)) end = line;
  };
  for (const Exception* exception : evidence.story().exceptions) consider(&exception->raise->line);
  for (const Sign& sign : evidence.story().signs) {
    const Signature& signature = *sign.signature;
    const bool of_an_end = signature.kind == SignKind::symptom || signature.name == "rank-exit";
    if (of_an_end && evidence.holds(sign)) std::ranges::for_each(sign.lines, consider);
  }
  std::map<int64_t, RankLife> lives;
  for (const auto& [rank, line] : progress)
    lives[rank] = {evidence.completed(line->origin), quote(*line, evidence)};
  for (const auto& [rank, line] : ends) {
    lives[rank].origin = evidence.completed(line->origin);
    lives[rank].end = quote(*line, evidence);
  }
  return mapped(lives, [](const auto& entry) { return entry.second; });
}

}  // namespace allclear::explain
