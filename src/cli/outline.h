#pragma once

#include "base/text.h"

// The commands and their options as plain data. Help, suggestions and completion are all made from it.
namespace allclear {

// The groups of options that all commands share.
inline constexpr const char* kNodesGroup = "Which nodes, and how to reach them";
inline constexpr const char* kContainersGroup = "Containers and pods";
inline constexpr const char* kNetworkGroup = "Which network";

struct OptionOutline {
  Strings names;      // "-y" and "--yes". None for a positional argument.
  std::string value;  // "FILE", or the choices as "a|b|c". Empty for a flag.
  std::string help;
  std::string group;  // Empty if it is hidden.
  bool repeats = false;
  bool required = false;

  [[nodiscard]] bool is_positional() const { return names.empty(); }
};

struct CommandOutline {
  std::string name;
  std::string description;
  std::vector<OptionOutline> options;
  std::string examples;
};

using Outline = std::vector<CommandOutline>;

// The words that name an enum's values.
template <typename Enum>
Strings all_names() {
  const auto names = names_of(Enum{});
  return {names.begin(), names.end()};
}

// What `allclear --help` and `allclear COMMAND --help` print.
std::string general_help(const Outline& commands);
std::string command_help(const CommandOutline& command);

// The message for a first word that is no command.
std::string unknown_command(const Outline& commands, const std::string& word);
// The message for the first of `arguments` that looks like an option and is none of that command's, or "".
std::string unknown_option(const Outline& commands, const CommandOutline& command, const Strings& arguments);

}  // namespace allclear
