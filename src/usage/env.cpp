#include "cli/env.h"

#include "usage/shared_options.h"

namespace allclear {
namespace {

CLI::App* declare_env(CLI::App& app, EnvOptions& options) {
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
      env->add_option("--node", options.node, "Only this node's, fit for eval")->type_name("NODE");
  env->add_flag("--json", options.json, "Print one JSON object instead")->excludes(format)->excludes(node);
  CLI::Option* from =
      env->add_option("--from", options.from, "Plan from a snapshot, and touch no node")->type_name("FILE");
  for (CLI::Option* option : live) from->excludes(option);
  env->footer(
      "Examples:\n"
      "  allclear env node1 node2\n"
      "  eval \"$(allclear env node1 node2 --node node1)\"\n"
      "  allclear env node1 node2 --format mpirun -- ./all_gather_perf");
  return env;
}

}  // namespace

Subcommand add_env(CLI::App& app) {
  const auto options = std::make_shared<EnvOptions>();
  return {declare_env(app, *options), [options](const Strings& users_command) {
            options->command = users_command;
            return run_env(*options);
          }};
}

}  // namespace allclear
