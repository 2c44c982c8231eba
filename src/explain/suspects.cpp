#include "explain/suspects.h"

#include "base/lists.h"

namespace allclear::explain {
namespace {

constexpr size_t kMaxFindings = 5;
constexpr uint64_t kLinesOfALife = 300;

// With no failure in the log, so much output after a line shows that the job went on, whatever it prints.
bool is_long_past(const Sign& sign, const Evidence& evidence) {
  // The kernel's log goes on whatever becomes of a job.
  static const Regex of_the_kernel(R"(kernel: |NVRM|^\[ *\d+\.\d+\] |^\[\w{3} \w{3} )");
  return all(sign.lines, [&](const Sighting* line) {
    return !of_the_kernel.fits(line->text) &&
           line->line + kLinesOfALife < evidence.sightings().sources[line->source].lines;
  });
}

void make_note(Suspect& suspect, const std::string& says) {
  suspect.severity = Severity::note;
  suspect.confidence = Confidence::possible;
  suspect.says = says;
  suspect.rivals.clear();
}

Suspect suspect_of(const Sign& sign, const Evidence& evidence) {
  const Signature& signature = *sign.signature;
  Suspect suspect{.cause = signature.name,
                  .severity = signature.severity,
                  .confidence = signature.confidence,
                  .precedence = signature.precedence,
                  .says = signature.says,
                  .lines = sign.lines,
                  .rivals = signature.rivals,
                  .where = signature.where};
  for (const std::string& name : signature.with) {
    if (const Lines lines = evidence.lines(name); !lines.empty()) suspect.support.push_back(lines[0]);
  }
  if (signature.kind == SignKind::symptom) {
    suspect.cause = suspect.rivals[0];
    suspect.confidence = Confidence::possible;
    suspect.blamed.emplace();
  } else if (suspect.severity == Severity::error && !evidence.shows("failure")) {
    if (sign.outlived || is_long_past(sign, evidence)) {
      make_note(suspect, "The job went on after this, so it may have been handled.");
    } else if (signature.confidence == Confidence::possible && signature.with.empty()) {
      make_note(suspect, "This would explain a failure, but the log shows none.");
    }
  }
  return suspect;
}

// An excerpt may stop short of the failure.
bool lacks_only_a_failure(const Sign& sign, const Evidence& evidence) {
  const Signature& signature = *sign.signature;
  const auto is_shown = [&](const std::string& name) { return evidence.shows(name); };
  return signature.kind == SignKind::signature && signature.with == Strings{"failure"} &&
         signature.precedence != Precedence::symptom && sign.count >= signature.least && !sign.outlived &&
         !any(signature.without, is_shown) && !any(Strings{"failure", "success", "shut-down"}, is_shown);
}

void put_root_first(Suspects& suspects, const Evidence& evidence) {
  const auto earlier = [&](const Sighting* a, const Sighting* b) { return evidence.earlier(*a, *b); };
  for (Suspect& suspect : suspects) std::stable_sort(suspect.lines.begin(), suspect.lines.end(), earlier);
  const auto standing = [](const Suspect& suspect) {
    return std::tuple(suspect.severity, suspect.precedence, suspect.confidence == Confidence::possible);
  };
  std::stable_sort(suspects.begin(), suspects.end(), [&](const Suspect& a, const Suspect& b) {
    if (standing(a) != standing(b)) return standing(a) < standing(b);
    if (a.lines[0]->order == b.lines[0]->order) return a.confidence < b.confidence;
    return earlier(a.lines[0], b.lines[0]);
  });
}

}  // namespace

Suspects suspects_of_signatures(const Evidence& evidence) {
  Suspects suspects;
  for (const Sign& sign : evidence.story().signs) {
    const Signature& signature = *sign.signature;
    const bool suggests = signature.kind == SignKind::symptom && !signature.rivals.empty();
    const bool worth_a_note = signature.kind == SignKind::signature && sign.outlived &&
                              !signature.transient && signature.with.empty() && signature.without.empty() &&
                              !evidence.shows("failure");
    if (((signature.kind == SignKind::signature || suggests) && evidence.holds(sign)) || worth_a_note)
      suspects.push_back(suspect_of(sign, evidence));
    if (!lacks_only_a_failure(sign, evidence)) continue;
    suspects.push_back(
        {.cause = signature.name, .precedence = signature.precedence, .lines = {sign.lines[0]}});
    make_note(suspects.back(), "This would explain a failure, but the log shows none.");
  }
  return suspects;
}

Suspects shortlist(Suspects suspects, const Evidence& evidence) {
  put_root_first(suspects, evidence);
  Suspects chosen;
  const auto find = [&](const std::string& cause) {
    return first(chosen, [&](const Suspect& each) { return each.cause == cause; });
  };
  for (Suspect suspect : suspects) {
    if (Suspect* same = find(suspect.cause)) {
      // A rival that has lines of its own is worth more than its name.
      if (same->lines.empty() &&
          (suspect.precedence != Precedence::symptom || suspect.cause == "time-limit")) {
        *same = suspect;
        same->confidence = Confidence::possible;
        continue;
      }
      if (!same->blamed && !suspect.blamed && same->precedence == suspect.precedence &&
          suspect.confidence != Confidence::possible) {
        append(same->lines, suspect.lines);
      } else if (suspect.confidence != Confidence::possible && !same->lines.empty()) {
        same->support.push_back(suspect.lines[0]);
      }
      continue;
    }
    if (!chosen.empty()) {
      const Suspect& root = chosen[0];
      const bool certain = root.confidence != Confidence::possible;
      const bool follows = suspect.precedence >= Precedence::echo ||
                           suspect.confidence == Confidence::possible || suspect.precedence > root.precedence;
      const auto shared = [&](const Sighting* line) { return line->order == suspect.lines[0]->order; };
      if (certain && (follows || any(root.lines, shared))) continue;
      if (suspect.precedence == Precedence::symptom && chosen.size() > 1) continue;
      if (certain) suspect.severity = std::max(suspect.severity, Severity::warning);
      suspect.confidence = Confidence::possible;
    }
    chosen.push_back(suspect);
    if (chosen.size() > 1 || suspect.confidence != Confidence::possible) continue;
    for (const std::string& rival : suspect.rivals) {
      if (find(rival) == nullptr)
        chosen.push_back({.cause = rival, .severity = suspect.severity, .confidence = Confidence::possible});
    }
  }
  if (chosen.size() > kMaxFindings) chosen.resize(kMaxFindings);
  return chosen;
}

}  // namespace allclear::explain
