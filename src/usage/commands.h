#pragma once

// Only this folder includes CLI11, which takes long to compile.
#include <CLI/CLI.hpp>
#include <functional>

#include "cli/options.h"

namespace allclear {

// A command, once its options are declared.
struct Subcommand {
  CLI::App* parser = nullptr;
  // Gets what followed "--", and returns the exit status.
  std::function<int(const Strings& users_command)> run;
};

// All of them, in the order of --help.
std::vector<Subcommand> add_commands(CLI::App& app);

Subcommand add_setup(CLI::App& app);
Subcommand add_check(CLI::App& app);
Subcommand add_bench(CLI::App& app);
Subcommand add_env(CLI::App& app);
Subcommand add_run(CLI::App& app);
Subcommand add_inspect(CLI::App& app);
Subcommand add_clean(CLI::App& app);
Subcommand add_fix(CLI::App& app);
Subcommand add_explain(CLI::App& app);

}  // namespace allclear
