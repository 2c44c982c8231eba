#include <map>

#include "base/lists.h"
#include "cli/outline.h"

namespace allclear {
namespace {

constexpr size_t kLongestTypo = 64;

// What people type who know other tools.
const std::map<std::string, std::string> kSynonyms = {
    {"doctor", "check"}, {"diagnose", "check"}, {"test", "check"},      {"status", "check"},
    {"launch", "run"},   {"exec", "run"},       {"start", "run"},       {"debug", "inspect"},
    {"ps", "inspect"},   {"why", "explain"},    {"analyze", "explain"}, {"init", "setup"},
    {"repair", "fix"},   {"kill", "clean"},     {"perf", "bench"},      {"version", "--version"}};

// The letters to add, drop, replace or swap.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      const size_t replacing = cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      cost[i][j] = std::min({replacing, cost[i - 1][j] + 1, cost[i][j - 1] + 1});
      const bool is_swap = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (is_swap) cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost[a.size()][b.size()];
}

std::string without_dashes(const std::string& word) {
  return lower(word.substr(std::min(word.find_first_not_of('-'), word.size())));
}

// One that is a slip away, or else one that it is the start of. "" if there is none.
std::string nearest_word(const std::string& word, const Strings& choices) {
  const std::string typed = without_dashes(word);
  if (typed.size() < 2 || typed.size() > kLongestTypo) return "";
  std::string nearest;
  size_t least = typed.size() < 5 ? 2 : 3;
  for (const std::string& choice : choices) {
    const size_t distance = edit_distance(typed, without_dashes(choice));
    if (distance >= least) continue;
    least = distance;
    nearest = choice;
  }
  if (!nearest.empty() || typed.size() < 3) return nearest;
  const std::string* longer = first(choices, [&](const std::string& choice) {
    return without_dashes(choice).starts_with(typed) || typed.starts_with(without_dashes(choice));
  });
  return longer != nullptr ? *longer : "";
}

Strings option_names(const CommandOutline& command) {
  Strings names = {"--help", "-h"};
  for (const OptionOutline& option : command.options) append(names, option.names);
  return names;
}

}  // namespace

std::string unknown_command(const Outline& commands, const std::string& word) {
  const Strings names = mapped(commands, [](const CommandOutline& command) { return command.name; });
  const auto synonym = kSynonyms.find(lower(word));
  const std::string meant = synonym != kSynonyms.end() ? synonym->second : nearest_word(word, names);
  if (!meant.empty()) return fmt::format("there is no command \"{}\"; did you mean {}?", word, meant);
  return fmt::format("\"{}\" is no command; name a command first, such as: allclear check node1 node2", word);
}

std::string unknown_option(const Outline& commands, const CommandOutline& command, const Strings& arguments) {
  const Strings names = option_names(command);
  const Strings long_names = filtered(names, [](const std::string& name) { return name.starts_with("--"); });
  for (const std::string& argument : arguments) {
    const std::string name = argument.substr(0, argument.find('='));
    if (!name.starts_with('-') || without_dashes(name).empty() || has(names, name)) continue;
    Strings owners;
    for (const CommandOutline& other : commands) {
      if (has(option_names(other), name)) owners.push_back(other.name);
    }
    const std::string lack = fmt::format("{} has no option {}", command.name, name);
    if (!owners.empty()) return fmt::format("{}; it belongs to {}", lack, listed(owners));
    const std::string meant = nearest_word(name, long_names);
    return meant.empty() ? lack : fmt::format("{}; did you mean {}?", lack, meant);
  }
  return "";
}

}  // namespace allclear
