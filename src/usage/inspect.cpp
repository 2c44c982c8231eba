#include "cli/inspect.h"

#include "usage/shared_options.h"

namespace allclear {
namespace {

constexpr double kShortestLookSeconds = 1;
constexpr double kLongestLookSeconds = 300;

CLI::App* declare_inspect(CLI::App& app, InspectOptions& options) {
  CLI::App* inspect = app.add_subcommand("inspect", "Name the rank and the line that hold a running job up");
  inspect->footer(
      "Examples:\n"
      "  allclear inspect 'gpu[01-04]'\n"
      "  allclear inspect node1 node2 --sudo\n"
      "  allclear inspect node1 node2 --watch");
  std::vector<CLI::Option*> live = add_target_options(*inspect, options.target);
  for (const char* name :
       {"--mpirun", "--fabric", "--not-fabric", "--mount", "--container-option", "--image"}) {
    std::erase(live, inspect->get_option(name));
    inspect->remove_option(inspect->get_option(name));
  }
  inspect->get_option("--sudo")->group("Options")->description(
      "Read as root, for closed stacks and other users' jobs; with --container, run docker with sudo");
  live.push_back(inspect->add_option("--seconds", options.seconds, "How long to look (default 3)")
                     ->type_name("SECONDS")
                     ->check(CLI::Range(kShortestLookSeconds, kLongestLookSeconds).description("")));
  CLI::Option* watch = inspect->add_flag("--watch", options.watch, "Look again and again, until Ctrl-C");
  live.push_back(watch);
  inspect->add_flag("--json", options.json, "Print one JSON object instead of the report")
      ->excludes(watch)
      ->group("Output");
  inspect->add_option("--html", options.html, "Also write the stacks and each rank's waiting as a web page")
      ->type_name("FILE")
      ->group("Output");
  inspect->add_flag("--redact", options.redact, "Replace user names, host names and addresses")
      ->group("Output");
  inspect->add_option("--save", options.save, "Store what was observed")->type_name("FILE")->group("Output");
  CLI::Option* from =
      inspect->add_option("--from", options.from, "Report on what was stored, and touch no node")
          ->type_name("FILE");
  for (CLI::Option* option : live) from->excludes(option);
  return inspect;
}

}  // namespace

Subcommand add_inspect(CLI::App& app) {
  const auto options = std::make_shared<InspectOptions>();
  return {declare_inspect(app, *options), [options](const Strings&) { return run_inspect(*options); }};
}

}  // namespace allclear
