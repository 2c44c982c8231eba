#include "explain/explanation.h"

#include "base/lists.h"
#include "explain/inferences.h"
#include "explain/remarks.h"
#include "explain/suspects.h"
#include "explain/wording.h"

namespace allclear::explain {
namespace {

using Runs = std::vector<std::vector<Run>>;
using Choice = std::vector<const Run*>;  // A run of each source.

// Launchers name the rank that failed first, but a message of the cause itself knows better.
Origin first_to_fail(const Suspects& chosen, const Evidence& evidence) {
  Origin origin;
  if (!chosen.empty()) {
    const std::vector<Origin> culprits = culprits_of(chosen[0], evidence);
    if (!culprits.empty()) origin = culprits[0];
  }
  for (const Sighting* report : evidence.lines("first-failure")) {
    const Origin named = evidence.completed(report->origin);
    const bool same_node = origin.node.empty() || named.node.empty() || origin.node == named.node;
    if (!origin.rank && same_node) return {named.node.empty() ? origin.node : named.node, named.rank};
  }
  return origin;
}

// Success must be the last thing that happened, and all of the log must have been read.
bool ended_well(const Suspects& chosen, const Evidence& evidence) {
  const auto ends_in_success = [](const Run* run) { return run->succeeded(); };
  const auto is_last = [&](const Sighting* line) { return evidence.follows_all_progress(*line); };
  const bool succeeded = any(evidence.story().runs, ends_in_success) || evidence.shows("serving") ||
                         any(evidence.lines("shut-down"), is_last);
  const bool doubted = any(chosen, [&](const Suspect& suspect) { return any(suspect.lines, is_last); });
  return succeeded && !doubted && !evidence.shows("failure") && evidence.last_complaints().empty() &&
         evidence.sightings().unread.empty();
}

LogVerdict verdict_of(const Suspects& chosen, const Evidence& evidence) {
  const Severity worst = chosen.empty() ? Severity::note : chosen[0].severity;
  if (worst == Severity::error) return LogVerdict::broken;
  if (worst == Severity::warning)
    return evidence.shows("failure") ? LogVerdict::broken : LogVerdict::degraded;
  return ended_well(chosen, evidence) ? LogVerdict::clear : LogVerdict::unknown;
}

bool is_settled(const Explanation& explanation) {
  return explanation.verdict == LogVerdict::broken && !explanation.findings.empty() &&
         explanation.findings[0].finding.confidence != Confidence::possible;
}

class Judge {
 public:
  Judge(const Sightings& sightings, const Knowledge& knowledge, const Circumstances& circumstances)
      : sightings_(sightings),
        knowledge_(knowledge),
        circumstances_(circumstances),
        exceptions_(sort_exceptions(sightings, knowledge)),
        runs_(find_runs(sightings, exceptions_)) {}

  // Judges the last run that failed.
  [[nodiscard]] Explanation explain() const {
    Choice choice = mapped(runs_, [](const std::vector<Run>& runs) { return &runs.back(); });
    Explanation explanation = explain_runs(choice);
    if (!explanation.failed) {
      if (!step_back(choice,
                     [](const Run& run, const Run&) { return run.failure != nullptr && !run.retried; }))
        return explanation;
      explanation = explain_runs(choice);
    }
    // The output below LSF's report ends with the signal that LSF sent.
    const bool signalled = is_settled(explanation) &&
                           explanation.findings[0].finding.cause == "job-cancelled" &&
                           any(choice, [](const Run* run) { return run->after_report; });
    if (is_settled(explanation) && !signalled) return explanation;
    const auto is_same_job = [](const Run& run, const Run& later) {
      return later.doubtful && &run + 1 == &later;
    };
    if (!step_back(choice, is_same_job)) return explanation;
    const Explanation earlier = explain_runs(choice);
    return is_settled(earlier) ? earlier : explanation;
  }

 private:
  // In each source, goes to the last earlier run that passes the test. Returns whether there was any.
  template <typename Test>
  bool step_back(Choice& choice, Test test) const {
    bool stepped = false;
    for (size_t source = 0; source < runs_.size(); ++source) {
      const Run* later = choice[source];
      for (const Run* run = runs_[source].data(); run != later; ++run) {
        if (test(*run, *later)) choice[source] = run;
      }
      stepped = stepped || choice[source] != later;
    }
    return stepped;
  }

  // A line that a little progress follows is a cause only if the job did fail, and nothing later says why.
  [[nodiscard]] Explanation explain_runs(const Choice& choice) const {
    Explanation strict = explain_story(tell_story(sightings_, exceptions_, choice, Proof::any_progress));
    if (is_settled(strict) || sightings_.milestones.empty()) return strict;
    const Story story = tell_story(sightings_, exceptions_, choice, Proof::lasting_progress);
    const bool uncaught =
        any(story.exceptions, [](const Exception* each) { return each->fate >= Fate::uncaught; });
    if (!strict.failed && !uncaught) return strict;
    const Explanation lenient = explain_story(story);
    return is_settled(lenient) || strict.verdict != LogVerdict::broken ? lenient : strict;
  }

  [[nodiscard]] Explanation explain_story(const Story& story) const {
    const Evidence evidence(sightings_, story, circumstances_.failed);
    Explanation explanation{.not_checked = sightings_.unread, .lines = sightings_.lines};
    Suspects suspects = suspects_of_signatures(evidence);
    for (const auto infer :
         {compare_ports, follow_exports, compare_nodes, blame_exceptions, compare_addresses,
          compare_collectives, count_arrivals, blame_exits, weigh_endings})
      infer(evidence, suspects);
    const bool tables_whole = judge_tables(evidence, circumstances_.gigabits, suspects, explanation);
    // What slows a job down doesn't end it.
    for (Suspect& suspect : suspects) {
      if (suspect.severity != Severity::error && evidence.shows("failure"))
        suspect.confidence = Confidence::possible;
    }
    Suspects chosen = shortlist(suspects, evidence);

    explanation.verdict = verdict_of(chosen, evidence);
    if (explanation.verdict == LogVerdict::clear && !tables_whole) explanation.verdict = LogVerdict::unknown;
    explanation.failed = explanation.verdict == LogVerdict::broken || evidence.shows("failure");
    const bool from_outside = !chosen.empty() && chosen[0].precedence == Precedence::ending &&
                              culprits_of(chosen[0], evidence).empty();
    if (explanation.failed && !from_outside) explanation.first_failure = first_to_fail(chosen, evidence);
    // A message without a prefix is taken to come from the rank that the launcher names.
    if (!chosen.empty() && !chosen[0].blamed && culprits_of(chosen[0], evidence).empty())
      chosen[0].blamed = {{explanation.first_failure}};
    explanation.nodes = nodes_in(evidence);
    std::vector<const Cause*> causes;
    for (const Suspect& suspect : chosen) {
      const Cause* cause = knowledge_.cause(suspect.cause);
      if (cause == nullptr) continue;
      causes.push_back(cause);
      explanation.findings.push_back(put_in_words(suspect, *cause, evidence, explanation.nodes));
    }
    if (!chosen.empty() && chosen[0].confidence == Confidence::possible &&
        chosen[0].severity != Severity::note)
      explanation.settle = settling_command(causes, evidence, explanation.nodes);
    add_remarks(evidence, explanation);
    explanation.runs = summarise_runs(runs_, evidence);
    explanation.ranks = lives_of_ranks(evidence);
    return explanation;
  }

  const Sightings& sightings_;
  const Knowledge& knowledge_;
  const Circumstances& circumstances_;
  const std::vector<Exception> exceptions_;
  const Runs runs_;
};

}  // namespace

Explanation explain_log(const Sightings& sightings, const Knowledge& knowledge,
                        const Circumstances& circumstances) {
  return Judge(sightings, knowledge, circumstances).explain();
}

}  // namespace allclear::explain
