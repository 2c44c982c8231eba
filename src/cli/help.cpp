#include <array>
#include <functional>

#include "base/lists.h"
#include "cli/outline.h"
#include "report/page.h"

namespace allclear {
namespace {

constexpr size_t kCommandHelpColumn = 14;
constexpr size_t kOptionHelpColumn = 28;

struct CommandGroup {
  const char* title;
  Strings names;
};

// A command that is in neither comes last.
const std::array<CommandGroup, 2> kCommandGroups = {
    {{"Every day", {"check", "run", "inspect", "explain"}}, {"To get started", {"setup", "fix"}}}};

constexpr std::array kSharedGroups = {kNodesGroup, kContainersGroup, kNetworkGroup};

constexpr const char* kGeneralExamples = R"(Examples:
  allclear check node1 node2
  allclear run 'node[01-16]' --per-node gpu -- python train.py
  allclear inspect 'node[01-16]'
  allclear explain job.log

allclear COMMAND --help shows a command's options, and --version the version.
)";

void write_entry(Page& page, const std::string& label, const std::string& help, size_t column) {
  page.column(2).add(label);
  if (2 + display_width(label) + 2 > column) page.end_line();
  page.column(column).paragraph(help).end_line();
}

void write_command_group(Page& page, const char* title, const Outline& commands) {
  if (commands.empty()) return;
  page.gap();
  page.add(title).add(":").end_line();
  for (const CommandOutline& command : commands)
    write_entry(page, command.name, command.description, kCommandHelpColumn);
}

std::string label_of_option(const OptionOutline& option) {
  if (option.is_positional()) return option.value + (option.repeats ? "..." : "");
  return join(option.names, ", ") + (option.value.empty() ? "" : " " + option.value);
}

std::string synopsis_of(const CommandOutline& command) {
  Strings parts = {"Usage: allclear", command.name};
  for (const OptionOutline& option : command.options) {
    if (!option.is_positional()) continue;
    parts.push_back(option.required ? label_of_option(option) : "[" + label_of_option(option) + "]");
  }
  if (!all(command.options, std::mem_fn(&OptionOutline::is_positional))) parts.emplace_back("[OPTION...]");
  if (command.name == "run") parts.emplace_back("-- COMMAND...");
  return join(parts, " ");
}

// A command's own options come before those that all commands share.
Strings groups_in_order(const CommandOutline& command) {
  Strings groups;
  for (const OptionOutline& option : command.options) {
    if (!option.group.empty()) add_once(groups, option.group);
  }
  const auto is_own = [](const std::string& group) { return !has(kSharedGroups, group); };
  std::stable_partition(groups.begin(), groups.end(), is_own);
  return groups;
}

}  // namespace

std::string general_help(const Outline& commands) {
  Page page(Look{});
  page.paragraph(
          "allclear makes a GPU cluster communicate, proves it by measurement, and names the cause and the "
          "fix when it can't.")
      .end_line();
  page.gap();
  page.add("Usage: allclear COMMAND [HOST...] [OPTION...]").end_line();
  Outline rest = commands;
  for (const CommandGroup& group : kCommandGroups) {
    Outline members;
    for (const std::string& name : group.names) {
      const auto is_it = [&](const CommandOutline& command) { return command.name == name; };
      append(members, filtered(rest, is_it));
      std::erase_if(rest, is_it);
    }
    write_command_group(page, group.title, members);
  }
  write_command_group(page, "More", rest);
  page.gap();
  return page.text() + kGeneralExamples;
}

std::string command_help(const CommandOutline& command) {
  Page page(Look{});
  page.paragraph(command.description + ".").end_line();
  page.gap();
  page.add(synopsis_of(command)).end_line();
  if (!command.examples.empty()) page.gap();
  for (const std::string& line : split(command.examples, "\n")) page.add(line).end_line();
  for (const std::string& group : groups_in_order(command)) {
    page.gap();
    page.add(group + ":").end_line();
    for (const OptionOutline& option : command.options) {
      if (option.group == group) write_entry(page, label_of_option(option), option.help, kOptionHelpColumn);
    }
  }
  return page.text();
}

}  // namespace allclear
