#pragma once

#include "usage/commands.h"

namespace allclear {

inline constexpr int64_t kMaxRanksPerNode = 1024;

CLI::Validator positive_seconds();

// These return the options that they added. The first adds only what plain ssh needs, and the second all that
// says which nodes to reach, or how.
std::vector<CLI::Option*> add_host_options(CLI::App& command, TargetOptions& target);
std::vector<CLI::Option*> add_target_options(CLI::App& command, TargetOptions& target);
CLI::Option* add_engine_option(CLI::App& command, CheckRequest& request);

}  // namespace allclear
