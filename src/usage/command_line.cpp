#include "usage/command_line.h"

#include "usage/commands.h"

namespace allclear {

int run_command_line(const Strings& arguments) {
  CLI::App app(
      "Makes a GPU cluster communicate, proves it by measurement, and names the cause when it can't.",
      "allclear");
  app.set_version_flag("--version", "allclear " ALLCLEAR_VERSION);
  app.require_subcommand(0, 1);
  const std::vector<Subcommand> commands = add_commands(app);

  // What follows -- is the user's command, and no parser may touch it.
  Strings own = arguments;
  Strings users_command;
  const auto dashes = std::find(own.begin(), own.end(), "--");
  if (dashes != own.end() && (own[0] == "run" || own[0] == "env")) {
    users_command = Strings(dashes + 1, own.end());
    own.erase(dashes, own.end());
  }
  const bool asks_for_help = has(own, "--help") || has(own, "-h") || has(own, "--version");
  if (has(own, "--json") && !asks_for_help) promise_json(own[0] == "explain" ? "unknown" : "broken");
  try {
    app.parse(Strings(own.rbegin(), own.rend()));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return complain({fmt::format("{}\nSee allclear --help.", error.what())});
  }
  for (const Subcommand& command : commands) {
    if (command.parser->parsed()) return command.run(users_command);
  }
  return complain({"name a command, such as: allclear check node1 node2\nSee allclear --help."});
}

}  // namespace allclear
