// When a collective times out, every rank reports it but the one that caused it.
#include <csignal>

#include "base/lists.h"
#include "explain/inferences.h"
#include "explain/rank_states.h"

namespace allclear::explain {
namespace {

std::string named(const std::vector<int64_t>& ranks) {
  if (ranks.empty() || ranks[0] < 0) return ranks.size() > 1 ? counted(ranks.size(), "rank") : "One rank";
  const Strings numbers = mapped(ranks, [](int64_t rank) { return std::to_string(rank); });
  return (ranks.size() > 1 ? "Ranks " : "Rank ") + listed(numbers);
}

std::string describe(const Call& call) {
  std::string text = call.size.empty() ? call.operation : fmt::format("{} of {}", call.operation, call.size);
  if (call.location) text += fmt::format(" at {}:{}", call.location->file, call.location->line);
  return text;
}

void put_silence_in_words(const Holdup& holdup, const Evidence& evidence, Suspect& suspect) {
  std::set<int64_t> alive;
  for (const char* sign : {"rank-alive", "enqueued", "rank-exit"}) {
    for (const Sighting* line : evidence.lines(sign)) {
      // A launcher sends SIGTERM only to ranks that are still there.
      const bool lived = line->integer("code").value_or(-SIGTERM) == -SIGTERM;
      if (lived && line->origin.rank) alive.insert(*line->origin.rank);
    }
  }
  const bool all_alive = all(holdup.culprits, [&](int64_t rank) { return alive.contains(rank); });
  suspect.rivals = {"rank-stuck", "collective-mismatch", "rank-died"};
  // Under Gloo a dead peer closes its connection, and gives no timeout.
  if (all_alive || evidence.shows("gloo-timeout")) {
    suspect.cause = "rank-stuck";
    if (all_alive && holdup.victims >= 2) suspect.confidence = Confidence::likely;
    suspect.says = fmt::format("{} never came to the collective in which the others timed out{}.",
                               named(holdup.culprits), all_alive ? ", and was still alive" : "");
    return;
  }
  // Rank 0 is the one that evaluates and saves on its own.
  suspect.cause = holdup.culprits == std::vector<int64_t>{0} ? "collective-mismatch" : "rank-died";
  suspect.says = fmt::format(
      "{} left no word, while the others wait in a collective. So it never got there: it is "
      "stuck, took another path, or died.",
      named(holdup.culprits));
}

void put_stuck_in_words(const Holdup& holdup, Suspect& suspect) {
  suspect.cause = "rank-stuck";
  suspect.rivals = {"collective-mismatch"};
  // Where most ranks stay away, the few that wait may be the ones that are wrong.
  if (holdup.victim->activity == Activity::waiting && holdup.culprits.size() <= holdup.victims)
    suspect.confidence = Confidence::likely;
  suspect.says =
      named(holdup.culprits) + " is alive, and hasn't come to the collective that the others are in.";
  if (const auto& at = holdup.culprit->location)
    suspect.says += fmt::format(" It stands at {}:{}, in {}.", at->file, at->line, at->function);
}

Suspect suspect_of(const Holdup& holdup, const Lines& witnesses, const Evidence& evidence) {
  Suspect suspect{.cause = "collective-mismatch",
                  .confidence = Confidence::possible,
                  .precedence = Precedence::echo,
                  .lines = {witnesses[(holdup.culprit != nullptr ? holdup.culprit : holdup.victim)->witness]},
                  .support = {witnesses[holdup.victim->witness]},
                  .blamed = std::vector<Origin>{}};
  for (const int64_t rank : holdup.culprits) {
    const bool witnessed = suspect.lines[0]->origin.rank == rank;
    if (rank >= 0) suspect.blamed->push_back({witnessed ? suspect.lines[0]->origin.node : "", rank});
  }
  if (holdup.kind == HoldupKind::different_call) {
    suspect.confidence = Confidence::likely;
    suspect.precedence = Precedence::cause;
    suspect.says = fmt::format("{} called {} where others called {}.", named({holdup.culprit->rank}),
                               describe(*holdup.odd_call), describe(*holdup.usual_call));
  } else if (holdup.kind == HoldupKind::stuck) {
    put_stuck_in_words(holdup, suspect);
  } else if (holdup.kind == HoldupKind::silent) {
    put_silence_in_words(holdup, evidence, suspect);
  } else if (holdup.kind == HoldupKind::ahead) {
    suspect.says = named(holdup.culprits) + " launched a collective that the others didn't.";
    suspect.rivals = {"rank-stuck"};
  } else if (holdup.kind == HoldupKind::out_of_step) {
    suspect.says =
        named(holdup.culprits) + " waits in another collective than the rest, so it may have skipped one.";
    suspect.rivals = {"rank-stuck", "rank-died"};
  } else {
    suspect.cause = "link-down";
    suspect.precedence = Precedence::symptom;
    suspect.says =
        "All ranks wait in the same collective, so the fault is more likely between them than in one.";
    suspect.rivals = {"p2p-broken", "rdma-unreachable", "gpu-fault"};
  }
  // The text came from the log, and must not be taken for placeholders.
  suspect.values["holdup"] = std::exchange(suspect.says, "{holdup}");
  return suspect;
}

void compare_timeouts(const Evidence& evidence, Suspects& suspects) {
  const RankStates timeouts = states_from_timeouts(evidence);
  const auto holdup = find_holdup(timeouts.groups);
  // The log may hold only some of the ranks, so their agreeing says nothing.
  if (!holdup || holdup->kind == HoldupKind::all_alike) return;
  Suspect suspect = suspect_of(*holdup, timeouts.witnesses, evidence);
  // A timeout doesn't name its group. Those of two pipeline stages count alike, and rightly differ in size.
  const bool has_subgroups = any(evidence.lines("collective-timeout"), [](const Sighting* line) {
    const auto rank_in_group = line->integer("rank_in_group");
    return rank_in_group && rank_in_group != line->origin.rank;
  });
  if (holdup->kind == HoldupKind::different_call && has_subgroups) {
    suspect.confidence = Confidence::possible;
    suspect.precedence = Precedence::echo;
    suspect.says += " They may be in different process groups, which may differ.";
    suspect.rivals = {"rank-stuck", "rank-died"};
  }
  suspects.push_back(suspect);
}

// A job that runs well also has ranks a little apart, so it takes two answers to show that they stay so.
void compare_ras_answers(const Evidence& evidence, const Lines& dump_lines, Suspects& suspects) {
  const RankStates text = states_from_ras(evidence);
  const auto by_text = find_holdup(text.groups);
  const auto by_json = find_holdup(evidence.sightings().dumps.counted);
  if (by_text) {
    Suspect suspect = suspect_of(*by_text, text.witnesses, evidence);
    if (by_json && by_json->culprits == by_text->culprits &&
        by_json->culprit->entered == by_text->culprit->entered)
      suspect.confidence = Confidence::likely;
    suspects.push_back(suspect);
  } else if (by_json) {
    suspects.push_back(suspect_of(*by_json, dump_lines, evidence));
  }
  const std::vector<Sighting>& missing = evidence.sightings().dumps.missing;
  if (missing.empty()) return;
  suspects.push_back({.cause = "rank-died",
                      .confidence = Confidence::possible,
                      .says = "A rank doesn't answer RAS: it has ended, is stopped, or is cut off.",
                      .lines = mapped(missing, [](const Sighting& line) { return &line; }),
                      .rivals = {"rank-stuck", "link-down"}});
}

}  // namespace

void compare_collectives(const Evidence& evidence, Suspects& suspects) {
  compare_timeouts(evidence, suspects);

  const RankStates fingerprints = states_from_fingerprints(evidence);
  if (const auto holdup = find_holdup(fingerprints.groups)) {
    suspects.push_back(suspect_of(*holdup, fingerprints.witnesses, evidence));
    suspects.back().confidence = Confidence::observed;
    suspects.back().precedence = Precedence::root;
  }

  const Dumps& dumps = evidence.sightings().dumps;
  const Lines dump_lines = mapped(dumps.lines, [](const Sighting& line) { return &line; });
  if (const auto holdup = find_holdup(dumps.recorded))
    suspects.push_back(suspect_of(*holdup, dump_lines, evidence));
  compare_ras_answers(evidence, dump_lines, suspects);

  const RankStates stacks = states_from_stacks(evidence);
  if (const auto holdup = find_holdup(stacks.groups))
    suspects.push_back(suspect_of(*holdup, stacks.witnesses, evidence));
}

// A store that outlives its workers goes on counting, so a barrier can also fail with too many.
void count_arrivals(const Evidence& /*evidence*/, Suspects& suspects) {
  const auto too_many = [](const Sighting* line) {
    return line->integer("joined").value_or(0) > line->integer("size").value_or(0);
  };
  for (Suspect& suspect : suspects) {
    if (suspect.cause != "rank-missing" || !any(suspect.lines, too_many)) continue;
    suspect = {.cause = "leftover-processes",
               .confidence = Confidence::possible,
               .precedence = Precedence::echo,
               .says =
                   "{joined} ranks came to a barrier of {size}: those of an earlier run or attempt were "
                   "counted too.",
               .lines = filtered(suspect.lines, too_many),
               .blamed = std::vector<Origin>{},
               .rivals = {"rank-died"}};
  }
}

}  // namespace allclear::explain
