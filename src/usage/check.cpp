#include "cli/check.h"

#include "usage/shared_options.h"

namespace allclear {
namespace {

constexpr const char* kCheckExamples = R"(Examples:
  allclear check node1 node2
  allclear check 'node[01-16]' --html report.html --save good.json
  # What has changed since then?
  allclear check 'node[01-16]' --baseline good.json
  # Safe beside a job:
  allclear check --passive --prometheus allclear.prom)";

// Returns those that ask for a trial.
std::vector<CLI::Option*> add_trial_options(CLI::App& check, CheckRequest& request) {
  return {
      add_engine_option(check, request),
      check
          .add_option("--program", request.program,
                      "Also examine this executable, script or Python environment, and test its libraries")
          ->type_name("PATH"),
      check.add_flag("--all-pairs", request.all_pairs, "Stream between every two nodes, and show a heat map"),
      check.add_flag("--use-busy-gpus", request.use_busy_gpus,
                     "Run even on GPUs or NPUs that a job is using")};
}

void add_check_outputs(CLI::App& check, CheckOptions& options) {
  const auto flag = [&](const char* name, bool& value, const char* help) {
    return check.add_flag(name, value, help)->group("Output");
  };
  const auto file = [&](const char* name, std::optional<std::string>& path, const char* help) {
    check.add_option(name, path, help)->type_name("FILE")->group("Output");
  };
  CLI::Option* json = flag("--json", options.json, "Print one JSON object instead of the report");
  CLI::Option* markdown = flag("--markdown", options.markdown, "Print the report for a forum post");
  CLI::Option* list =
      flag("--exclude-list", options.exclude_list, "Print only the faulty nodes, for Slurm's --exclude");
  markdown->excludes(json);
  list->excludes(json)->excludes(markdown);
  file("--html", options.html, "Also write the report as one web page");
  file("--healthy", options.healthy, "Also write the nodes without a fault as a hostfile");
  file("--prometheus", options.prometheus, "Also write gauges for node_exporter");
  flag("--redact", options.redact, "Replace user names, host names and addresses, in a snapshot too");
  flag("--strict", options.strict, "Exit with 1 on warnings too");
}

CLI::App* declare_check(CLI::App& app, CheckOptions& options) {
  CLI::App* check = app.add_subcommand("check", "Test whether the nodes can work together, and say why not");
  check->footer(kCheckExamples);
  std::vector<CLI::Option*> live = add_target_options(*check, options.target);
  const std::vector<CLI::Option*> trials = add_trial_options(*check, options.request);
  CLI::Option* passive = check->add_flag("--passive", options.request.passive,
                                         "Only read the nodes' state: send nothing, and take no device");
  for (CLI::Option* option : trials) passive->excludes(option);
  append(live, trials);
  live.push_back(passive);
  live.push_back(check->add_option("--timeout", options.request.timeout_seconds, "Stop after this long")
                     ->type_name("SECONDS")
                     ->check(positive_seconds()));
  add_check_outputs(*check, options);

  const auto snapshot = [&](const char* name, std::optional<std::string>& path, const char* help) {
    return check->add_option(name, path, help)->type_name("FILE")->group("Snapshots");
  };
  snapshot("--save", options.save, "Store what was observed");
  CLI::Option* from = snapshot("--from", options.from, "Report on a snapshot, and touch no node");
  for (CLI::Option* option : live) from->excludes(option);
  snapshot("--baseline", options.baseline,
           "Say what has changed since that snapshot, and fail if it is worse")
      ->excludes("--redact");
  return check;
}

}  // namespace

Subcommand add_check(CLI::App& app) {
  const auto options = std::make_shared<CheckOptions>();
  return {declare_check(app, *options), [options](const Strings&) { return run_check(*options); }};
}

}  // namespace allclear
