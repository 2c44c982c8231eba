#include "cli/setup.h"

#include "usage/shared_options.h"

namespace allclear {
namespace {

CLI::App* declare_setup(CLI::App& app, SetupOptions& options) {
  CLI::App* setup =
      app.add_subcommand("setup", "Make ssh to new nodes work without a password, and remember them");
  setup->add_flag("-y,--yes", options.yes,
                  "Trust new host keys, make a login key and replace the remembered hosts without asking");
  CLI::Option* forget =
      setup->add_flag("--forget", options.forget, "Forget the remembered hosts; all keys stay");
  for (CLI::Option* option : add_host_options(*setup, options.target)) forget->excludes(option);
  setup->footer(
      "Examples:\n"
      "  allclear setup spark1 spark2\n"
      "  allclear setup 'ops@gpu[01-04]:2222'");
  return setup;
}

}  // namespace

Subcommand add_setup(CLI::App& app) {
  const auto options = std::make_shared<SetupOptions>();
  return {declare_setup(app, *options), [options](const Strings&) { return run_setup(*options); }};
}

}  // namespace allclear
