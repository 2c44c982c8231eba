#include <cctype>

#include "base/lists.h"
#include "causes/regex.h"

namespace allclear {
namespace {

constexpr size_t kMaxSpellings = 32;
constexpr size_t kLongEnough = 14;  // Past this, fewer literals are worth more than longer ones.
constexpr int kDeepestGroup = 50;

// What is known about the texts that fit a part of a pattern.
struct Known {
  Strings whole;     // All of them, if they are few.
  Strings required;  // Each holds one of these.
};

size_t shortest(const Strings& literals) {
  size_t length = literals.empty() ? 0 : kLongEnough;
  for (const std::string& literal : literals) length = std::min(length, literal.size());
  return length;
}

void keep_better(Strings& best, const Strings& other) {
  if (std::pair(shortest(other), best.size()) > std::pair(shortest(best), other.size())) best = other;
}

class Analysis {
 public:
  explicit Analysis(std::string_view pattern) : rest_(pattern) {}

  Strings literals() {
    const Known known = alternatives(0);
    return understood_ && rest_.empty() && shortest(known.required) > 0 ? known.required : Strings{};
  }

 private:
  bool eat(std::string_view start) {
    const bool there = rest_.starts_with(start);
    if (there) rest_.remove_prefix(start.size());
    return there;
  }

  char next() {
    const char c = rest_.empty() ? '\0' : rest_[0];
    rest_.remove_prefix(rest_.empty() ? 0 : 1);
    return c;
  }

  void skip_past(char end) {
    while (!rest_.empty() && next() != end) continue;
  }

  // Most of a pattern, and too much to take a character at a time. One that is repeated is left.
  std::string_view plain_text() {
    size_t length = std::min(rest_.find_first_of("\\()[|.^$?+*{"), rest_.size());
    if (length > 0 && length < rest_.size() && contains("?+*{", rest_.substr(length, 1))) --length;
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return text;
  }

  Known alternatives(int depth) {
    Known known = sequence(depth);
    while (eat("|")) {
      const Known other = sequence(depth);
      for (const auto part : {&Known::whole, &Known::required}) {
        if ((other.*part).empty()) (known.*part).clear();
        if (!(known.*part).empty()) append(known.*part, other.*part);
      }
    }
    return known;
  }

  Known sequence(int depth) {
    Strings run = {""};
    Strings best;
    bool unbroken = true;
    while (understood_ && !rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
      if (const std::string_view text = plain_text(); !text.empty()) {
        for (std::string& start : run) start += text;
        continue;
      }
      const Known part = repeated(atom(depth));
      if (part.whole.size() != 1) keep_better(best, run);
      keep_better(best, part.required);
      if (part.whole.empty() || run.size() * part.whole.size() > kMaxSpellings) {
        unbroken = false;
        run = part.whole.empty() ? Strings{""} : part.whole;
        continue;
      }
      Strings longer;
      for (const std::string& start : run) {
        for (const std::string& end : part.whole) longer.push_back(start + end);
      }
      run = std::move(longer);
    }
    keep_better(best, run);
    return {unbroken ? run : Strings{}, best};
  }

  Known repeated(Known known) {
    if (eat("?")) {
      if (!known.whole.empty()) known.whole.emplace_back();
      known.required.clear();
    } else if (eat("+")) {
      known.whole.clear();
    } else if (eat("{")) {
      skip_past('}');
      known = {};
    } else if (eat("*")) {
      known = {};
    } else {
      return known;
    }
    eat("?");
    return known;
  }

  Known atom(int depth) {
    char c = next();
    if (c == '(') return group(depth);
    if (c == '[') return character_class();
    if (c == '.' || c == '^' || c == '$') return {};
    if (c == '\\') {
      c = next();
      if (c == 'b') return {.whole = {""}};
      if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
        understood_ = understood_ && contains("dDsSwWnrtBAz", {&c, 1});
        return {};
      }
    }
    return {{std::string(1, c)}, {std::string(1, c)}};
  }

  Known group(int depth) {
    if (eat("?P<")) skip_past('>');
    // Flags such as (?i) change what a literal means.
    if (depth > kDeepestGroup || (!eat("?:") && !eat("?s:") && rest_.starts_with('?'))) understood_ = false;
    Known known = understood_ ? alternatives(depth + 1) : Known{};
    eat(")");
    return known;
  }

  Known character_class() {
    bool plain = !eat("^");
    Strings members;
    do {
      if (eat("[:")) understood_ = false;
      const char c = next();
      if (c == '\\') next();
      plain = plain && c != '\\' && c != '-';
      members.emplace_back(1, c);
    } while (!rest_.empty() && !eat("]"));
    return plain ? Known{members, members} : Known{};
  }

  std::string_view rest_;
  bool understood_ = true;
};

}  // namespace

Strings required_literals(std::string_view pattern) { return Analysis(pattern).literals(); }

}  // namespace allclear
