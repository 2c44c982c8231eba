#include "job/user_environment.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include "base/lists.h"
#include "model/secrets.h"

namespace allclear {
namespace {

Status add_export(const std::string& text, const Environment& own, std::vector<Variable>& exported) {
  const std::string name = text.substr(0, text.find('='));
  const bool has_value = name != text;
  if (!has_value && name.find_first_of("*?[") != std::string::npos) {
    for (const auto& [each, value] : own) {
      if (fnmatch(name.c_str(), each.c_str(), 0) == 0 && !belongs_to_one_login(each))
        exported.push_back({each, value});
    }
    return Done{};
  }
  if (!is_variable_name(name)) return Error{fmt::format("-x {}: that is no name of a variable", name)};
  if (!has_value && !own.contains(name)) return Error{fmt::format("-x {}: it isn't exported here", name)};
  exported.push_back({name, has_value ? std::string(after(text, "=")) : own.at(name)});
  return Done{};
}

// A shell's exported function is code, in which an assignment is no secret.
bool looks_secret(const std::string& name, const std::string& value) {
  if (name.starts_with("BASH_FUNC_") || value.empty()) return false;
  return names_a_secret(name) || without_secrets(value) != value;
}

}  // namespace

Result<UserEnvironment> choose_user_environment(const Environment& own, const Strings& exports) {
  UserEnvironment result;
  for (const std::string& text : exports) {
    const Status added = add_export(text, own, result.exported);
    if (!added) return added.error();
  }
  for (const auto& entry : own) {
    const std::string& name = entry.first;
    const bool is_exported = any(result.exported, [&](const Variable& each) { return each.name == name; });
    // Every command carries these, and merges search paths with the node's own.
    const bool is_carried = is_communication_variable(name) || is_search_path(name);
    if (is_exported || is_carried || belongs_to_one_login(name)) continue;
    if (looks_secret(name, entry.second)) {
      // Ranks on this machine, or under srun, would inherit it, and so differ from the others.
      result.inherited.push_back({name, std::nullopt});
      result.held_back.push_back(name);
    } else {
      result.inherited.push_back({name, entry.second});
    }
  }
  return result;
}

}  // namespace allclear
