#include "usage/command_line.h"

#include "cli/completion.h"
#include "usage/commands.h"

namespace allclear {
namespace {

constexpr const char* kCompletionExamples = R"(Examples:
  # In ~/.bashrc, or with zsh in ~/.zshrc after compinit:
  source <(allclear completion bash)
  # In ~/.config/fish/config.fish:
  allclear completion fish | source)";

Subcommand add_completion(CLI::App& app) {
  const auto shell = std::make_shared<std::string>();
  CLI::App* completion = app.add_subcommand("completion", "Print the script for the Tab key of a shell");
  completion->footer(kCompletionExamples);
  completion->add_option("shell", *shell, "The shell")->type_name("bash|zsh|fish")->required();
  return {completion, [shell](const Strings&) { return print_completion_script(*shell); }};
}

OptionOutline outline_of(const CLI::Option& option) {
  OptionOutline outline{.help = option.get_description(),
                        .group = option.get_group(),
                        .repeats = option.get_expected_max() > 1,
                        .required = option.get_required()};
  for (const std::string& name : option.get_snames()) outline.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) outline.names.push_back("--" + name);
  // CLI11 appends what a validator says of itself, as in "N:INT in [1 - 1024]".
  const std::string type = option.get_type_name();
  const size_t end = contains(type, "[:") ? type.size() : type.find(':');
  if (option.get_items_expected_max() > 0) outline.value = type.substr(0, end);
  return outline;
}

CommandOutline outline_of(const CLI::App& command) {
  CommandOutline outline{
      .name = command.get_name(), .description = command.get_description(), .examples = command.get_footer()};
  for (const CLI::Option* option : command.get_options()) {
    if (option != command.get_help_ptr()) outline.options.push_back(outline_of(*option));
  }
  return outline;
}

std::string in_plain_words(const CLI::ParseError& error, const Outline& commands,
                           const CommandOutline& command, const Strings& unused) {
  std::string unknown = unknown_option(commands, command, unused);
  if (!unknown.empty()) return unknown;
  if (error.get_name() != "ExcludesError") return error.what();
  return replaced(error.what(), " excludes ", " can't be combined with ");
}

}  // namespace

int run_command_line(const Strings& arguments) {
  CLI::App app("", "allclear");
  app.require_subcommand(0, 1);
  std::vector<Subcommand> commands = add_commands(app);
  commands.push_back(add_completion(app));
  const Outline outline = mapped(commands, [](const Subcommand& each) { return outline_of(*each.parser); });

  Strings own = arguments;
  if (own.empty())
    return complain({"name a command, such as: allclear check node1 node2\nSee allclear --help."});
  if (own.size() > 1 && own[0] == "completion" && own[1] == "--for")
    return print_completions(outline, Strings(own.begin() + 2, own.end()));
  if (own[0] == "help" && own.size() > 1) own = {own[1], "--help"};
  if (has(Strings{"help", "--help", "-h"}, own[0])) return print(general_help(outline), 0);
  if (own[0] == "--version") return print("allclear " ALLCLEAR_VERSION "\n", 0);

  // What follows -- is the user's command, and no parser may touch it.
  Strings users_command;
  const auto dashes = std::find(own.begin(), own.end(), "--");
  if (dashes != own.end() && (own[0] == "run" || own[0] == "env")) {
    users_command = Strings(dashes + 1, own.end());
    own.erase(dashes, own.end());
  }
  const CommandOutline* chosen =
      first(outline, [&](const CommandOutline& each) { return each.name == own[0]; });
  if (chosen != nullptr && (has(own, "--help") || has(own, "-h"))) return print(command_help(*chosen), 0);
  if (has(own, "--json")) promise_json(own[0] == "explain" || own[0] == "inspect" ? "unknown" : "broken");
  if (chosen == nullptr) return complain({unknown_command(outline, own[0]) + "\nSee allclear --help."});

  const Subcommand& command = commands[static_cast<size_t>(chosen - outline.data())];
  try {
    app.parse(Strings(own.rbegin(), own.rend()));
  } catch (const CLI::ParseError& error) {
    const std::string message = in_plain_words(error, outline, *chosen, app.remaining(true));
    return complain({fmt::format("{}\nSee allclear {} --help.", message, chosen->name)});
  }
  return command.run(users_command);
}

}  // namespace allclear
