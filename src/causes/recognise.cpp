#include "causes/recognise.h"

#include "base/lists.h"
#include "causes/regex.h"

namespace allclear {
namespace {

struct Decisive {
  const Signature* signature;
  Strings literals;
  Regex pattern;
  Regex unless;
};

bool is_decisive(const Signature& signature) {
  // Whoever started the ranks knows better than their output which of them died or never came.
  const bool of_a_rank = signature.name.starts_with("rank-") || signature.name == "host-out-of-memory" ||
                         signature.name == "node-failed" || signature.precedence == Precedence::ending;
  return signature.kind == SignKind::signature && !of_a_rank &&
         signature.confidence != Confidence::possible && signature.severity == Severity::error &&
         !signature.transient && signature.least == 1 && signature.then.empty() && signature.with.empty() &&
         signature.without.empty();
}

std::vector<Decisive> decisive_signatures() {
  std::vector<Decisive> found;
  for (const Cause& cause : all_causes()) {
    for (const Signature& each : cause.signatures) {
      if (is_decisive(each))
        found.push_back({&each, required_literals(each.pattern), Regex(each.pattern), Regex(each.unless)});
    }
  }
  std::stable_sort(found.begin(), found.end(), [](const Decisive& a, const Decisive& b) {
    return a.signature->precedence < b.signature->precedence;
  });
  return found;
}

}  // namespace

std::optional<Recognition> recognise(const Strings& lines) {
  static const std::vector<Decisive> signatures = decisive_signatures();
  for (const std::string& line : lines) {
    for (const auto& [signature, literals, pattern, unless] : signatures) {
      const auto occurs = [&](const std::string& literal) { return contains(line, literal); };
      if (any(literals, occurs) && pattern.fits(line) && (signature->unless.empty() || !unless.fits(line)))
        return Recognition{signature->name, signature->confidence, line};
    }
  }
  return std::nullopt;
}

}  // namespace allclear
