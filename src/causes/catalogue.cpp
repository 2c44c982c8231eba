#include "causes/catalogue.h"

#include <fmt/core.h>

#include "base/lists.h"
#include "causes/toml.h"

namespace allclear {
namespace {

using Files = std::vector<std::pair<const char*, const char*>>;
const Files kCauseFiles = {
#include "causes.inc"
};
const Files kSignFiles = {
#include "signs.inc"
};

// Takes a table's values by key. A mistyped key or value must not pass for an absent one.
class Fields {
 public:
  Fields(const toml::node& node, std::optional<Error>& error) : table_(node.as_table()), error_(error) {
    if (table_ == nullptr) refuse(node, "this must be a table");
  }

  template <typename T>
  T value(const char* key, T fallback, const char* type) {
    const toml::node* node = take(key);
    if (node == nullptr) return fallback;
    if (!node->is<T>()) refuse(*node, fmt::format("{} must be {}", key, type));
    return node->value_or(fallback);
  }

  std::string text(const char* key) { return value<std::string>(key, "", "a string"); }

  std::string required(const char* key) {
    std::string found = text(key);
    if (found.empty() && table_ != nullptr) refuse(*table_, fmt::format("{} is missing", key));
    return found;
  }

  template <typename Enum>
  Enum choice(const char* key, Enum fallback) {
    const auto chosen = parse_name<Enum>(value(key, name_of(fallback), "a string"));
    const auto names = names_of(fallback);
    if (!chosen)
      refuse(*take(key), fmt::format("{} must be one of {}", key, listed({names.begin(), names.end()})));
    return chosen.value_or(fallback);
  }

  std::vector<const toml::node*> list(const char* key) {
    const toml::node* node = take(key);
    if (node != nullptr && !node->is_array()) refuse(*node, fmt::format("{} must be a list", key));
    if (node == nullptr || !node->is_array()) return {};
    return mapped(*node->as_array(), [](const toml::node& element) { return &element; });
  }

  Strings texts(const char* key) {
    return mapped(list(key), [&](const toml::node* node) {
      if (!node->is_string()) refuse(*node, fmt::format("{} must hold strings", key));
      return node->value_or(std::string());
    });
  }

  void refuse_the_rest() {
    if (table_ == nullptr) return;
    for (const auto& [key, node] : *table_) {
      if (!has(taken_, key.str())) refuse(node, fmt::format("there is no field {}", key.str()));
    }
  }

  void refuse(const toml::node& node, const std::string& why) {
    if (!error_) error_ = Error{fmt::format("line {}: {}", node.source().begin.line, why)};
  }

 private:
  const toml::node* take(const char* key) {
    taken_.emplace_back(key);
    return table_ != nullptr ? table_->get(key) : nullptr;
  }

  const toml::table* table_;
  std::optional<Error>& error_;
  std::vector<std::string_view> taken_;
};

Signature read_signature(const toml::node& node, SignKind kind, const std::string& id,
                         std::optional<Error>& error) {
  Fields fields(node, error);
  const bool of_cause = kind == SignKind::signature;
  Signature read{
      .kind = kind,
      .name = of_cause ? id : fields.text("name"),
      .pattern = fields.required("pattern"),
      .unless = fields.text("unless"),
      .then = fields.text("then"),
      .confidence = fields.choice("confidence", Confidence::likely),
      .severity = fields.choice("severity", Severity::error),
      .precedence = fields.choice("precedence", of_cause ? Precedence::cause : Precedence::symptom),
      .transient = fields.value("transient", false, "true or false"),
      .least = static_cast<size_t>(fields.value<int64_t>("least", 1, "a number")),
      .with = fields.texts("with"),
      .without = fields.texts("without"),
      .rivals = fields.texts("rivals"),
      .says = fields.text("says"),
      .where = fields.text("where"),
      .matches = fields.texts("matches"),
      .ignores = fields.texts("ignores")};
  if (read.confidence == Confidence::proved) fields.refuse(node, "a log proves nothing; say observed");
  fields.refuse_the_rest();
  return read;
}

// Each dot of a key opens a table, and toml++ walks them by recursion. A key can't span lines.
Status check_dots(std::string_view toml) {
  constexpr size_t kMaxDots = 256;
  size_t line = 1;
  size_t dots = 0;
  for (const char byte : toml) {
    if (byte == '\n') {
      ++line;
      dots = 0;
    }
    if (byte == '.') ++dots;
    if (dots > kMaxDots)
      return Error{fmt::format("line {}: a line may hold {} dots at most", line, kMaxDots)};
  }
  return Done{};
}

bool lacks_a_value(const std::string& text, const Placeholders& values) {
  return any(split(after(text, "{"), "{"), [&](const std::string& rest) {
    const size_t close = rest.find('}');
    return close != std::string::npos && !values.contains(rest.substr(0, close));
  });
}

// "Look at both ends: ethtool {port}" is sound advice without its command, if no port is known.
std::string without_unusable_command(const std::string& text, const Placeholders& values) {
  constexpr size_t kMinWordsOfAdvice = 8;
  const size_t colon = text.find(": ");
  if (colon == std::string::npos || !lacks_a_value(text.substr(colon), values)) return text;
  const std::string sentence = text.substr(0, colon);
  const size_t full_stop = sentence.rfind(". ");
  if (full_stop != std::string::npos) return sentence.substr(0, full_stop + 1);
  const bool stands_alone = words(sentence).size() >= kMinWordsOfAdvice && !sentence.ends_with(" with");
  return stands_alone ? sentence + "." : text;
}

std::vector<Cause> parse_built_in(const Files& files) {
  return mapped(files, [](const auto& file) {
    auto cause = parse_cause(file.first, file.second);
    if (!cause) throw std::logic_error(cause.error().within(file.first).message);
    return std::move(*cause);
  });
}

}  // namespace

Result<Cause> parse_cause(const std::string& id, std::string_view toml) {
  if (const Status bounded = check_dots(toml); !bounded) return bounded.error();
  try {
    const toml::table table = toml::parse(toml);
    std::optional<Error> error;
    Fields file(table, error);
    Cause cause{.id = id,
                .meaning = file.text("meaning"),
                .scope = file.choice("scope", CauseScope::job),
                .slows = file.value("slows", false, "true or false"),
                .check = file.text("check")};
    for (const toml::node* node : file.list("fixes")) {
      Fields fix(*node, error);
      cause.fixes.push_back({fix.text("where"), fix.required("do")});
      fix.refuse_the_rest();
    }
    for (const char* kind : names_of(SignKind{})) {
      for (const toml::node* node : file.list(kind))
        cause.signatures.push_back(
            read_signature(*node, parse_name<SignKind>(kind).value_or(SignKind{}), id, error));
    }
    file.refuse_the_rest();
    if (error) return *error;
    return cause;
  } catch (const toml::parse_error& error) {
    return Error{fmt::format("line {}: {}", error.source().begin.line, error.description())};
  }
}

const std::vector<Cause>& all_causes() {
  static const std::vector<Cause> causes = parse_built_in(kCauseFiles);
  return causes;
}

const Cause& cause_by_id(std::string_view id) {
  const Cause* found = first(all_causes(), [&](const Cause& each) { return each.id == id; });
  if (found == nullptr) throw std::logic_error(fmt::format("there is no cause {}", id));
  return *found;
}

const std::vector<Cause>& all_signs() {
  static const std::vector<Cause> signs = parse_built_in(kSignFiles);
  return signs;
}

std::string fill_placeholders(const std::string& text, const Placeholders& values) {
  std::string result;
  size_t done = 0;
  for (size_t open = 0; (open = text.find('{', done)) != std::string::npos;) {
    const size_t close = text.find('}', open);
    if (close == std::string::npos) break;
    const std::string name = text.substr(open + 1, close - open - 1);
    const auto value = values.find(name);

    result += text.substr(done, open - done) + (value != values.end() ? value->second : upper(name));
    done = close + 1;
  }
  return result + text.substr(done);
}

Strings advice(const Cause& cause, std::string_view where, const Placeholders& values) {
  Placeholders known = values;
  known.insert({{"nodes", "the nodes"}, {"variable", "that variable"}});
  const auto fill = [&](const Advice& fix) {
    const bool lacks_hosts = contains(fix.text, " {hosts}") && !known.contains("hosts");
    const std::string text = lacks_hosts ? replaced(fix.text, " {hosts}", "") + kWithTheNodes : fix.text;
    return fill_placeholders(without_unusable_command(text, known), known);
  };
  return mapped(filtered(cause.fixes, [&](const Advice& fix) { return fix.where == where; }), fill);
}

Strings advice(std::string_view cause, std::string_view where, const Placeholders& values) {
  return advice(cause_by_id(cause), where, values);
}

}  // namespace allclear
