#include "cli/command_line.h"

// This is the only file that includes CLI11, which takes long to compile.
#include <CLI/CLI.hpp>

#include "cli/bench_flags.h"
#include "cli/check.h"
#include "cli/clean.h"
#include "cli/env.h"
#include "cli/explain.h"
#include "cli/fix.h"
#include "cli/run.h"

namespace allclear {
namespace {

constexpr double kLongestSeconds = 1e7;
constexpr int64_t kMaxRanksPerNode = 1024;

const CLI::Validator kSeconds(
    [](const std::string& text) {
      char* end = nullptr;
      const double seconds = std::strtod(text.c_str(), &end);
      return *end == '\0' && seconds > 0 && seconds <= kLongestSeconds
                 ? ""
                 : "needs a positive number of seconds, such as 30";
    },
    "");

const CLI::Validator kEngineName(
    [](const std::string& text) {
      const bool sound =
          !text.empty() && text[0] != '-' && words(text) == Strings{text} && printable(text) == text;
      return sound ? "" : "needs a name as Docker lists it";
    },
    "");

std::vector<CLI::Option*> add_access_options(CLI::App& command, TargetOptions& target) {
  const auto add = [&](const char* name, std::string& value, const char* type, const char* help) {
    return command.add_option(name, value, help)->type_name(type);
  };
  Access& access = target.access;
  CLI::Option* container =
      add("--container", access.container, "NAME", "Work inside this running Docker or Podman container");
  CLI::Option* image =
      add("--image", access.image, "IMAGE", "Work inside a throw-away container of this image");
  CLI::Option* exec =
      add("--exec", access.exec, "TEMPLATE", "Get the shell from this command; with {host}, instead of ssh");
  exec->check([](const std::string& text) { return trim(text).empty() ? "needs a command" : ""; });
  container->check(kEngineName)->excludes(image)->excludes(exec);
  image->check(kEngineName)->excludes(exec);
  return {container, image, exec,
          command.add_flag("--ssh", target.ssh, "Use ssh even inside a Slurm allocation")};
}

std::vector<CLI::Option*> add_fabric_options(CLI::App& command, FabricChoice& choice) {
  const auto add = [&](const char* name, Strings& items, const char* help) {
    return command.add_option(name, items, help)->type_name("LIST")->delimiter(',')->allow_extra_args(false);
  };
  return {add("--fabric", choice.wanted, "The interfaces or subnets that the job must use"),
          add("--not-fabric", choice.refused, "The interfaces or subnets that it must not use")};
}

// Returns those that say which nodes to reach.
std::vector<CLI::Option*> add_target_options(CLI::App& command, TargetOptions& target) {
  std::vector<CLI::Option*> options = {
      command
          .add_option("hosts", target.hosts,
                      "[user@]name[:ssh-port], an address, or a range such as node[01-16]")
          ->type_name("HOST"),
      command
          .add_option("--hostfile", target.hostfiles,
                      "Hosts from a file of Open MPI, MPICH or DeepSpeed, or a plain list")
          ->type_name("FILE")
          ->allow_extra_args(false),
      command
          .add_option("--connect-timeout", target.connect_seconds,
                      "How long ssh may take to reach a node (default 10)")
          ->type_name("SECONDS")
          ->check(kSeconds),
      command.add_option("--mpirun", target.mpirun, "The MPI to use, instead of the mpirun on PATH")
          ->type_name("PATH")};
  append(options, add_access_options(command, target));
  append(options, add_fabric_options(command, target.fabric));
  return options;
}

CLI::Option* add_engine_option(CLI::App& command, CheckRequest& request) {
  const auto choose = [&request](const std::string& name) {
    request.engine = parse_name<Engine>(lower(name));
    if (!request.engine)
      throw CLI::ValidationError("--engine",
                                 fmt::format("\"{}\" is none of nccl, hccl, mpi, nvshmem and gloo", name));
  };
  return command
      .add_option_function<std::string>("--engine", choose, "The library that the verdict rests on")
      ->type_name("nccl|hccl|mpi|nvshmem|gloo");
}

CLI::App* add_bench(CLI::App& app, BenchOptions& options) {
  CLI::App* bench =
      app.add_subcommand("bench", "Measure a collective as nccl-tests does, and judge the figure");
  bench
      ->add_option(
          "collective", options.collective,
          "all_reduce, all_gather, reduce_scatter, broadcast, reduce, alltoall, sendrecv, gather or scatter")
      ->type_name("COLLECTIVE")
      ->required();
  add_target_options(*bench, options.target);
  add_engine_option(*bench, options.request);
  for (const BenchFlag& flag : kBenchFlags) {
    const auto keep = [&options, letter = flag.letter](const std::string& value) {
      options.flags[letter] = value;
    };
    CLI::Option* option = bench->add_option_function<std::string>(
        fmt::format("-{},--{}", flag.letter, flag.name), keep, flag.help != nullptr ? flag.help : "");
    option->type_name("VALUE")->take_last()->group(flag.help != nullptr ? "As in nccl-tests" : "");
  }
  bench->add_option("-T,--timeout", options.row_seconds, "How long one size may take (default 600)")
      ->type_name("SECONDS")
      ->check(kSeconds);
  bench->add_option("--per-node", options.per_node, "Ranks on each node (default: one for each GPU or NPU)")
      ->type_name("N")
      ->check(CLI::Range(int64_t{1}, kMaxRanksPerNode));
  bench->add_flag("--device-buffers", options.device_buffers, "Hand MPI buffers that are on the GPU");
  bench->add_flag("--use-busy-gpus", options.request.use_busy_gpus,
                  "Run even on GPUs or NPUs that a job is using");
  bench->add_option("--min-busbw", options.least_bus_bandwidth, "Fail below this, at the largest size")
      ->type_name("GB/S")
      ->check(CLI::NonNegativeNumber);
  bench->add_option("--save", options.save, "Store the run as JSON")->type_name("FILE");
  bench->add_option("--baseline", options.baseline, "Fail if slower than that stored run")->type_name("FILE");
  CLI::Option* tune =
      bench->add_flag("--tune", options.tune, "Search for faster settings, and keep them for env and run");
  bench->add_option("--tune-seconds", options.tune_seconds, "How long to search (default 100)")
      ->type_name("SECONDS")
      ->check(kSeconds)
      ->needs(tune);
  CLI::Option* json = bench->add_flag("--json", options.json, "Print one JSON object instead of the table");
  bench->add_flag("--csv", options.csv, "Print CSV instead")->excludes(json);
  return bench;
}

CLI::App* add_check(CLI::App& app, CheckOptions& options) {
  CLI::App* check = app.add_subcommand(
      "check", "Map the cabling, plan the settings, and prove them with a verified all-reduce");
  std::vector<CLI::Option*> live = add_target_options(*check, options.target);
  live.push_back(add_engine_option(*check, options.request));
  live.push_back(check->add_option("--timeout", options.request.timeout_seconds, "Bounds the whole check")
                     ->type_name("SECONDS")
                     ->check(kSeconds));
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

CLI::App* add_env(CLI::App& app, EnvOptions& options) {
  CLI::App* env =
      app.add_subcommand("env", "Print each node's settings, for a shell, Docker, nccl.conf or mpirun");
  const std::vector<CLI::Option*> live = add_target_options(*env, options.target);
  const auto choose_format = [&](const std::string& name) {
    const auto format = parse_name<SettingsFormat>(name == "nccl.conf" ? "nccl-conf" : lower(name));
    if (!format)
      throw CLI::ValidationError(
          "--format", fmt::format("\"{}\" is none of shell, docker, env-file, nccl-conf and mpirun", name));
    options.format = *format;
  };
  CLI::Option* format = env->add_option_function<std::string>(
                               "--format", choose_format,
                               "shell (default), docker, env-file, nccl-conf, or mpirun [-- COMMAND...]")
                            ->type_name("FORMAT");
  CLI::Option* node =
      env->add_option("--node", options.node, "Only this node's, fit for eval")->type_name("NAME");
  env->add_flag("--json", options.json, "Print one JSON object instead")->excludes(format)->excludes(node);
  CLI::Option* from =
      env->add_option("--from", options.from, "Plan from a snapshot, and touch no node")->type_name("FILE");
  for (CLI::Option* option : live) from->excludes(option);
  return env;
}

CLI::App* add_run(CLI::App& app, RunOptions& options) {
  CLI::App* run = app.add_subcommand(
      "run", "Start a job on all nodes with working settings: run [HOST...] -- COMMAND...");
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
  run->add_option("-x,--export", options.exports,
                  "Give the job this variable, or all that fit a pattern such as 'HF_*', even if they look "
                  "like secrets")
      ->type_name("NAME[=VALUE]")
      ->allow_extra_args(false);
  run->add_flag("--tag", options.output.tag, "Put the rank and node in front of each line");
  run->add_option("--log-dir", options.output.log_directory, "Also keep each rank's output there")
      ->type_name("DIR");
  run->add_option("--lost-after", options.lost_after_seconds,
                  "End the job when a node has been silent this long (default 600)")
      ->type_name("SECONDS")
      ->check(kSeconds);
  run->add_option("--stall", options.supervision.stall_seconds,
                  "End a job that prints nothing this long, and show its ranks")
      ->type_name("SECONDS")
      ->check(kSeconds);
  run->add_option("--grace", options.supervision.grace_seconds,
                  "How long the ranks have to end, however the job ends (default 10)")
      ->type_name("SECONDS")
      ->check(kSeconds);
  return run;
}

CLI::App* add_clean(CLI::App& app, CleanOptions& options) {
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
  return clean;
}

CLI::App* add_explain(CLI::App& app, ExplainOptions& options) {
  CLI::App* explain = app.add_subcommand("explain", "Name the root cause in a failed job's log, offline");
  CLI::Option* files =
      explain->add_option("files", options.files, "Logs or directories of them; stdin by default")
          ->type_name("FILE");
  explain->add_option("--cause", options.cause, "Print this cause's page instead, or with all, every page")
      ->type_name("ID")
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

CLI::App* add_fix(CLI::App& app, FixOptions& options) {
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

int run_command_line(const Strings& arguments) {
  CLI::App app(
      "Makes a GPU cluster communicate, proves it by measurement, and names the cause when it can't.",
      "allclear");
  app.set_version_flag("--version", "allclear " ALLCLEAR_VERSION);
  app.require_subcommand(0, 1);
  CheckOptions check;
  BenchOptions bench;
  EnvOptions env;
  RunOptions run;
  CleanOptions clean;
  FixOptions fix;
  ExplainOptions explain;
  const CLI::App* check_command = add_check(app, check);
  const CLI::App* bench_command = add_bench(app, bench);
  const CLI::App* env_command = add_env(app, env);
  const CLI::App* run_command = add_run(app, run);
  const CLI::App* clean_command = add_clean(app, clean);
  const CLI::App* fix_command = add_fix(app, fix);
  const CLI::App* explain_command = add_explain(app, explain);

  // What follows -- is the user's command, and no parser may touch it.
  Strings own = arguments;
  const auto dashes = std::find(own.begin(), own.end(), "--");
  if (dashes != own.end() && (own[0] == "run" || own[0] == "env")) {
    env.command = run.job.command = Strings(dashes + 1, own.end());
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
  if (check_command->parsed()) return run_check(check);
  if (bench_command->parsed()) return run_bench(bench);
  if (env_command->parsed()) return run_env(env);
  if (run_command->parsed()) return run_run(run);
  if (clean_command->parsed()) return run_clean(clean);
  if (fix_command->parsed()) return run_fix(fix);
  if (explain_command->parsed()) return run_explain(explain);
  return complain({"name a command, such as: allclear check node1 node2\nSee allclear --help."});
}

}  // namespace allclear
