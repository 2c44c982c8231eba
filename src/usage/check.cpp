#include "cli/check.h"

#include "usage/shared_options.h"

namespace allclear {
namespace {

CLI::App* declare_check(CLI::App& app, CheckOptions& options) {
  CLI::App* check = app.add_subcommand(
      "check", "Map the cabling, plan the settings, and prove them with a verified all-reduce");
  std::vector<CLI::Option*> live = add_target_options(*check, options.target);
  live.push_back(add_engine_option(*check, options.request));
  live.push_back(check->add_option("--timeout", options.request.timeout_seconds, "Bounds the whole check")
                     ->type_name("SECONDS")
                     ->check(positive_seconds()));
  live.push_back(check->add_flag("--use-busy-gpus", options.request.use_busy_gpus,
                                 "Run even on GPUs or NPUs that a job is using"));
  live.push_back(
      check
          ->add_option("--program", options.request.program,
                       "Also examine this executable, script or Python environment, and test its libraries")
          ->type_name("PATH"));
  live.push_back(check->add_flag("--all-pairs", options.request.all_pairs,
                                 "Stream between every two nodes, and show a heat map"));
  check->add_option("--healthy", options.healthy, "Write the nodes without a fault as a hostfile")
      ->type_name("FILE");
  CLI::Option* json = check->add_flag("--json", options.json, "Print one JSON object instead of the report");
  CLI::Option* markdown =
      check->add_flag("--markdown", options.markdown, "Print the report for a forum post")->excludes(json);
  check
      ->add_flag("--exclude-list", options.exclude_list, "Print only the faulty nodes, for Slurm's --exclude")
      ->excludes(json)
      ->excludes(markdown);
  check->add_option("--html", options.html, "Also write the report as one web page")->type_name("FILE");
  check->add_flag("--redact", options.redact,
                  "Replace user names, host names and addresses, in a snapshot too");
  check->add_flag("--strict", options.strict, "Exit with 1 on warnings too");
  check->add_option("--save", options.save, "Store what was observed as a snapshot")->type_name("FILE");
  CLI::Option* from =
      check->add_option("--from", options.from, "Report on a snapshot, and touch no node")->type_name("FILE");
  for (CLI::Option* option : live) from->excludes(option);
  return check;
}

}  // namespace

Subcommand add_check(CLI::App& app) {
  const auto options = std::make_shared<CheckOptions>();
  return {declare_check(app, *options), [options](const Strings&) { return run_check(*options); }};
}

}  // namespace allclear
