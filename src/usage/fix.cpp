#include "cli/fix.h"

#include "usage/shared_options.h"

namespace allclear {
namespace {

CLI::App* declare_fix(CLI::App& app, FixOptions& options) {
  CLI::App* fix = app.add_subcommand(
      "fix", "Show the commands that repair the network, or run them with a rollback timer");
  add_target_options(*fix, options.target);
  CLI::Option* apply =
      fix->add_flag("--apply", options.apply, "Run them, as root or through sudo, and check again");
  fix->add_flag("-y,--yes", options.yes, "Don't ask first");
  fix->add_flag("--persist", options.persist, "Make them outlast a reboot")->needs(apply);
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
