#include "cli/clean.h"

#include "usage/shared_options.h"

namespace allclear {
namespace {

CLI::App* declare_clean(CLI::App& app, CleanOptions& options) {
  CLI::App* clean =
      app.add_subcommand("clean", "List what earlier jobs left running, and end it on confirmation");
  add_target_options(*clean, options.target);
  clean->remove_option(clean->get_option("--mpirun"));
  clean->add_flag("-y,--yes", options.yes, "End the leftovers without asking");
  clean->add_option("--match", options.match, "Also end your processes of this program or script")
      ->type_name("NAME")
      ->allow_extra_args(false);
  clean->add_option("--user", options.users, "As root, also end this user's leftovers")
      ->type_name("NAME")
      ->allow_extra_args(false);
  clean->add_flag("--json", options.json, "Print one JSON object instead, and never ask");
  clean->footer(
      "Examples:\n"
      "  allclear clean 'node[1-4]'\n"
      "  allclear clean --match train.py --yes\n"
      "  allclear clean --match ray");
  return clean;
}

}  // namespace

Subcommand add_clean(CLI::App& app) {
  const auto options = std::make_shared<CleanOptions>();
  return {declare_clean(app, *options), [options](const Strings&) { return run_clean(*options); }};
}

}  // namespace allclear
