#include "cli/run.h"

#include "usage/shared_options.h"

namespace allclear {
namespace {

CLI::App* declare_run(CLI::App& app, RunOptions& options) {
  CLI::App* run = app.add_subcommand("run", "Start a job on all nodes, with settings that work");
  add_target_options(*run, options.target);
  const auto choose_count = [&](const std::string& text) {
    const int64_t count = parse_integer(text).value_or(0);
    if (lower(text) != "gpu" && (count < 1 || count > kMaxRanksPerNode)) {
      throw CLI::ValidationError("--per-node",
                                 fmt::format("needs gpu, or a number from 1 to {}", kMaxRanksPerNode));
    }
    options.job.per_node = count > 0 ? std::optional(static_cast<int>(count)) : std::nullopt;
  };
  run->add_option_function<std::string>("--per-node", choose_count, "Processes on each node (default 1)")
      ->type_name("N|gpu");
  run->add_flag("--mpi", options.job.mpi, "Start it under the nodes' own mpirun");
  run->add_flag("--ray", options.job.ray, "Start a Ray cluster, and run the command once on the first node");
  run->add_option("--sync", options.sync,
                  "First copy this directory to the nodes, less what .gitignore lists")
      ->type_name("DIR")
      ->allow_extra_args(false);
  run->add_option("-x,--export", options.exports,
                  "Give the job this variable, or all that fit a pattern such as 'HF_*', even if they look "
                  "like secrets")
      ->type_name("NAME[=VALUE]")
      ->allow_extra_args(false);
  run->add_flag("--tag", options.output.tag, "Put the rank and node in front of each line")->group("Output");
  run->add_option("--log-dir", options.output.log_directory, "Also keep each rank's output there")
      ->type_name("DIR")
      ->group("Output");
  run->add_option("--lost-after", options.lost_after_seconds,
                  "End the job when a node has been silent this long (default 600)")
      ->type_name("SECONDS")
      ->check(positive_seconds())
      ->group("When the job ends");
  run->add_option("--stall", options.supervision.stall_seconds,
                  "End a job that prints nothing this long, and show its ranks")
      ->type_name("SECONDS")
      ->check(positive_seconds())
      ->group("When the job ends");
  run->add_option("--grace", options.supervision.grace_seconds,
                  "How long the ranks have to end, however the job ends (default 10)")
      ->type_name("SECONDS")
      ->check(positive_seconds())
      ->group("When the job ends");
  run->footer(
      "Examples:\n"
      "  allclear run 'node[1-4]' --per-node gpu -- python train.py\n"
      "  allclear run --sync . -- torchrun --nproc-per-node 8 train.py\n"
      "  allclear run --mpi -- ./all_gather_perf -b 1G -e 1G\n"
      "  allclear run --ray -- vllm serve MODEL --distributed-executor-backend ray");
  return run;
}

}  // namespace

Subcommand add_run(CLI::App& app) {
  const auto options = std::make_shared<RunOptions>();
  return {declare_run(app, *options), [options](const Strings& users_command) {
            options->job.command = users_command;
            return run_run(*options);
          }};
}

}  // namespace allclear
