#include "explain/exceptions.h"

#include "base/lists.h"
#include "explain/inferences.h"

namespace allclear::explain {
namespace {

constexpr std::array kFateNames = {"ignored", "aside", "logged", "uncaught", "fatal"};
constexpr uint64_t kRelatedLines = 40;

Fate fate_of(const Traceback& traceback, const Knowledge& knowledge) {
  for (const Matcher& matcher : knowledge.exceptions()) {
    const auto* name = std::ranges::find(kFateNames, matcher.signature->name);
    if (name != kFateNames.end() && matcher.fits(traceback.context))
      return static_cast<Fate>(name - kFateNames.begin());
  }
  return Fate::logged;
}

const Signature* kind_of(const Raise& raise, const Knowledge& knowledge) {
  static const Signature other{.kind = SignKind::exception, .name = "other", .where = "exception"};
  for (const Matcher& matcher : knowledge.exceptions()) {
    if (!has(kFateNames, matcher.signature->name) && matcher.fits(raise.text)) return matcher.signature;
  }
  return &other;
}

// What a clean-up raises after a signal or a lost peer is no news. Otherwise the last word counts.
Exception sort_exception(const Traceback& traceback, const Knowledge& knowledge) {
  Exception sorted{&traceback, fate_of(traceback, knowledge)};
  for (const Raise& raise : traceback.chain) {
    const Exception link{&traceback, sorted.fate, &raise, kind_of(raise, knowledge)};
    if (link.kind->name == "interrupt") return link;
    const bool first_real = sorted.kind == nullptr || sorted.kind->name == "wrapper";
    const bool after_echo = !first_real && sorted.is_echo() && link.kind->where != "download";
    if (first_real || (!link.is_echo() && !after_echo)) sorted = link;
  }
  return sorted;
}

const Sighting* own_frame(const Exception& exception) {
  if (exception.raise->frame) return &*exception.raise->frame;
  for (const Raise& raise : exception.traceback->chain) {
    if (raise.frame) return &*raise.frame;
  }
  return nullptr;
}

bool is_about(const Suspect& suspect, const Exception& exception) {
  return any(exception.traceback->chain, [&](const Raise& raise) {
    return any(suspect.lines, [&](const Sighting* line) { return line->order == raise.line.order; });
  });
}

// A rank that has timed out or lost a peer may raise anything on its way down.
bool follows_own_trouble(const Exception& exception, const Evidence& evidence) {
  const Sighting& line = exception.raise->line;
  for (const char* sign : {"collective-timeout", "gloo-timeout", "peer-gone"}) {
    for (const Sighting* trouble : evidence.lines(sign)) {
      const bool same_rank = line.origin.rank && line.origin.rank == trouble->origin.rank;
      if (same_rank && trouble->source == line.source && trouble->order < exception.traceback->head.order)
        return true;
    }
  }
  return false;
}

// The program went on from these lines to an exception that has nothing to do with them.
void drop_unrelated(const Exception& exception, const Evidence& evidence, Suspects& suspects) {
  const Sighting& head = exception.traceback->head;
  const auto before = [&](const Sighting* line) {
    return line->source == head.source && line->order < head.order;
  };
  const auto earlier_failure = [&](const Sign& sign) {
    return sign.signature->kind == SignKind::symptom && evidence.holds(sign) && any(sign.lines, before);
  };
  if (any(evidence.story().signs, earlier_failure)) return;
  const uint64_t distance = exception.kind->name == "bug" ? 0 : kRelatedLines;
  std::erase_if(suspects, [&](const Suspect& suspect) {
    return suspect.severity == Severity::error && suspect.precedence != Precedence::root &&
           all(suspect.lines, [&](auto* line) { return before(line) && line->line + distance <= head.line; });
  });
}

Suspect suspect_of(const Exception& exception, const Evidence& evidence) {
  const Signature& kind = *exception.kind;
  const std::string& text = exception.raise->text;
  Suspect suspect{
      .cause = kind.name == "module" ? "library-missing" : "rank-died",
      .confidence = kind.confidence,
      .precedence = kind.confidence == Confidence::possible ? Precedence::echo : Precedence::cause,
      .says = "The program raised {exception}",
      .lines = {&exception.raise->line},
      .rivals = kind.rivals,
      .where = kind.where,
      .values = {{"exception", text.substr(0, text.find(':'))}}};
  if (exception.fate == Fate::fatal && kind.name == "bug") suspect.confidence = Confidence::observed;
  if (const Sighting* frame = own_frame(exception)) {
    suspect.says += " at {file}:{line}";
    suspect.support.push_back(frame);
    suspect.values.insert(frame->values.begin(), frame->values.end());
  }
  suspect.says += kind.says.empty() ? "." : ". " + kind.says;
  for (const Raise& raise : exception.traceback->chain) {
    if (&raise < exception.raise && !contains(raise.text, "Caught ")) suspect.support.push_back(&raise.line);
  }
  for (const Exception* other : evidence.story().exceptions) {
    if (other != &exception && other->raise->text == text) suspect.lines.push_back(&other->raise->line);
  }
  // A library's error before it may be what the program complains of.
  const Lines errors = evidence.lines("library-error");
  if (kind.name != "bug" && !errors.empty() && evidence.earlier(*errors[0], exception.traceback->head)) {
    suspect.confidence = Confidence::possible;
    suspect.precedence = Precedence::symptom;
  }
  return suspect;
}

// A timeout or a failed command in the program's own code, with no library and no peer to account for it.
void suspect_own_echo(const std::vector<const Exception*>& exceptions, const Evidence& evidence,
                      Suspects& suspects) {
  if (evidence.shows("library-error") ||
      any(suspects, [](auto& each) { return each.severity == Severity::error; }))
    return;
  const auto* own = first(exceptions, [](const Exception* each) {
    return each->kind->name != "interrupt" && each->fate >= Fate::uncaught && own_frame(*each) != nullptr &&
           !contains(each->raise->text, "ChildFailedError");
  });
  if (own == nullptr) return;
  suspects.push_back(suspect_of(**own, evidence));
  suspects.back().confidence = Confidence::possible;
  suspects.back().precedence = Precedence::echo;
  suspects.back().where = "message";
}

}  // namespace

std::vector<Exception> sort_exceptions(const Sightings& sightings, const Knowledge& knowledge) {
  return mapped(sightings.tracebacks, [&](const Traceback& each) { return sort_exception(each, knowledge); });
}

void blame_exceptions(const Evidence& evidence, Suspects& suspects) {
  std::vector<const Exception*> exceptions = evidence.story().exceptions;
  std::ranges::stable_sort(exceptions, [&](const Exception* a, const Exception* b) {
    return evidence.earlier(a->raise->line, b->raise->line);
  });
  // The signatures for exceptions are meant for those that come without a traceback.
  std::erase_if(suspects,
                [&](const Suspect& suspect) { return suspect.where == "exception" && !exceptions.empty(); });
  // One that was only logged yields to one of the program's own that surely ended a rank.
  const bool surely_fatal =
      any(exceptions, [](auto* each) { return each->fate == Fate::fatal && each->kind->name == "bug"; });
  for (const Exception* exception : exceptions) {
    Suspect* known = first(suspects, [&](const Suspect& each) {
      const bool tells = each.confidence != Confidence::possible ||
                         (exception->kind->name == "device" && each.precedence <= Precedence::echo);
      return each.severity == Severity::error && tells && is_about(each, *exception);
    });
    if (known != nullptr) {
      if (const Sighting* frame = own_frame(*exception)) known->support.push_back(frame);
      return;
    }
    if (exception->is_echo() || follows_own_trouble(*exception, evidence)) continue;
    if (surely_fatal && exception->fate < Fate::uncaught) continue;
    Suspect suspect = suspect_of(*exception, evidence);
    const bool has_candidates = any(suspects, [&](const Suspect& each) {
      return each.precedence <= Precedence::echo && each.cause != suspect.cause && is_about(each, *exception);
    });
    if (has_candidates && exception->kind->name == "other" && exception->kind->where != "download") {
      suspect.confidence = Confidence::possible;
      suspect.precedence = Precedence::symptom;
    }
    if (suspect.confidence != Confidence::possible) drop_unrelated(*exception, evidence, suspects);
    suspects.insert(suspects.begin(), suspect);
    return;
  }
  suspect_own_echo(exceptions, evidence, suspects);
}

}  // namespace allclear::explain
