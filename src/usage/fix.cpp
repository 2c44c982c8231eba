#include "cli/fix.h"

#include "usage/shared_options.h"

namespace allclear {
namespace {

CLI::App* declare_fix(CLI::App& app, FixOptions& options) {
  CLI::App* fix = app.add_subcommand("fix", "Repair addresses, routes, MTUs and firewalls");
  fix->footer(R"(Examples:
  # Only print the commands:
  allclear fix node1 node2
  allclear fix node1 node2 --apply --persist
  allclear fix node1 node2 --undo)");
  add_target_options(*fix, options.target);
  CLI::Option* apply = fix->add_flag("--apply", options.apply,
                                     "Make the repairs, as root or through sudo, and check again. A node "
                                     "that loses its login rolls back by itself");
  fix->add_flag("-y,--yes", options.yes, "Don't ask first");
  fix->add_flag("--persist", options.persist, "Make the repairs outlast a reboot")->needs(apply);
  fix->add_flag("--json", options.json, "Print one JSON object; the text goes to stderr");
  fix->add_flag("--undo", options.undo, "Take back all that fix has done")->excludes("--persist");
  return fix;
}

}  // namespace

Subcommand add_fix(CLI::App& app) {
  const auto options = std::make_shared<FixOptions>();
  return {declare_fix(app, *options), [options](const Strings&) { return run_fix(*options); }};
}

}  // namespace allclear
