#include "cli/explain.h"

#include "usage/shared_options.h"

namespace allclear {
namespace {

CLI::App* declare_explain(CLI::App& app, ExplainOptions& options) {
  CLI::App* explain = app.add_subcommand("explain", "Find the root cause in the log of a failed job");
  explain->footer(R"(Examples:
  allclear explain slurm-4711.out
  kubectl logs trainer-0 | allclear explain
  allclear explain --cause rdma-memlock)");
  CLI::Option* files =
      explain->add_option("files", options.files, "Logs or directories of them; stdin by default")
          ->type_name("FILE");
  explain->add_option("--cause", options.cause, "Print this cause's page instead, or with all, every page")
      ->type_name("CAUSE")
      ->excludes(files);
  explain
      ->add_option("--causes", options.cause_directories,
                   "Also use the signatures of your own cause files there")
      ->type_name("DIR")
      ->allow_extra_args(false);
  explain
      ->add_option("--link-speed", options.link_speed, "Judge a benchmark's table against this, such as 200G")
      ->type_name("RATE");
  explain->add_flag("--json", options.json, "Print one JSON object instead of the report");
  return explain;
}

}  // namespace

Subcommand add_explain(CLI::App& app) {
  const auto options = std::make_shared<ExplainOptions>();
  return {declare_explain(app, *options), [options](const Strings&) { return run_explain(*options); }};
}

}  // namespace allclear
