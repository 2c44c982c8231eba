#include "base/lists.h"
#include "explain/log_reader.h"

namespace allclear::explain {

Status check_signatures(const Cause& file) {
  for (Signature signature : file.signatures) {
    const auto refuse = [&](const std::string& why) {
      return Error{fmt::format("the pattern '{}' {}", signature.pattern, why)};
    };
    for (const std::string& pattern : {signature.pattern, signature.unless, signature.then}) {
      if (const Status valid = Regex(pattern).check(); !valid)
        return refuse("is not valid: " + valid.error().message);
    }
    signature.kind = SignKind::fact;
    const Knowledge alone({{.signatures = {signature}}});
    const auto fits = [&](const std::string& sample) {
      LogReader reader(alone);
      reader.begin({});
      reader.add(sample);
      return !reader.finish().tallies.empty();
    };
    if (const std::string* sample = first(signature.matches, std::not_fn(fits)))
      return refuse("doesn't match its sample: " + *sample);
    if (const std::string* sample = first(signature.ignores, fits))
      return refuse("matches what it should ignore: " + *sample);
  }
  return Done{};
}

}  // namespace allclear::explain
