#pragma once

#include <map>

#include "base/result.h"
#include "base/text.h"
#include "model/finding.h"

namespace allclear {

struct Advice {
  std::string where;  // The case that it is for. Empty: any that has none of its own.
  std::string text;   // With {placeholders}.
};

// The name of a signature's table. Only the first kind stands in a cause's file, the rest in causes/signs/.
enum class SignKind { signature, symptom, noise, fact, progress, success, origin, exception };
constexpr auto names_of(SignKind) {
  return std::array{"signature", "symptom", "noise", "fact", "progress", "success", "origin", "exception"};
}

// Of two that a log shows, the earlier here explains the later. An ending is a kill from outside.
enum class Precedence { root, cause, echo, ending, symptom };
constexpr auto names_of(Precedence) { return std::array{"root", "cause", "echo", "ending", "symptom"}; }

// A message, and what it tells. docs/explain.md describes the fields.
struct Signature {
  SignKind kind = SignKind::signature;
  std::string name;     // The cause's id, or what `with` and `without` know it by.
  std::string pattern;  // For RE2, as are the next two.
  std::string unless;   // Must not fit the same line.
  std::string then;     // Must fit the lines that follow.
  Confidence confidence = Confidence::likely;
  Severity severity = Severity::error;
  Precedence precedence = Precedence::cause;
  bool transient = false;  // Void once the job goes on.
  size_t least = 1;        // Lines.
  Strings with;
  Strings without;
  Strings rivals;  // Other causes that print the same.
  std::string says;
  std::string where;
  Strings matches;  // Samples, which the tests run.
  Strings ignores;
};

// Whose fault a cause is.
enum class CauseScope {
  node,     // That machine's, which justifies excluding it.
  link,     // A cable's, a port's, or that of the addresses on them.
  setting,  // The user's settings or software. Another node would do no better.
  job,      // The job's own.
};
constexpr auto names_of(CauseScope) { return std::array{"node", "link", "setting", "job"}; }

// One file of causes/.
struct Cause {
  std::string id;
  std::string meaning;
  CauseScope scope = CauseScope::job;
  bool slows = false;  // It only costs speed.
  std::string check;   // The options that allclear check needs to examine it.
  std::vector<Advice> fixes;
  std::vector<Signature> signatures;
};

Result<Cause> parse_cause(const std::string& id, std::string_view toml);

// Those that are compiled in, by id.
const std::vector<Cause>& all_causes();
// One of those. An unknown id is a bug, and throws.
const Cause& cause_by_id(std::string_view id);
// The files of causes/signs/: what logs say besides causes.
const std::vector<Cause>& all_signs();

using Placeholders = std::map<std::string, std::string>;

// A placeholder without a value is shown in capitals.
std::string fill_placeholders(const std::string& text, const Placeholders& values);

// Ends a command whose hosts aren't known.
inline constexpr const char* kWithTheNodes = "  # with the job's nodes";

// A cause's fixes for one case. A command whose values are unknown is left out, if the advice stands
// without it.
Strings advice(const Cause& cause, std::string_view where, const Placeholders& values);
Strings advice(std::string_view cause, std::string_view where, const Placeholders& values = {});

}  // namespace allclear
