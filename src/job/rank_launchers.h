#pragma once

#include "base/result.h"
#include "base/text.h"
#include "model/settings.h"

namespace allclear {

// torchrun, accelerate and deepspeed start ranks themselves. Each copy takes itself for the whole job unless
// it is told its place, in its own words.

struct LauncherNode {
  int devices = 0;
  std::string visible_devices;  // CUDA_VISIBLE_DEVICES there.
  std::string address;
};

// Where one copy of the command stands among all copies.
struct LauncherPlace {
  const std::vector<LauncherNode>& nodes;  // One for each copy.
  size_t own = 0;
  int master_port = 0;
};

struct LauncherStart {
  Strings command;
  std::vector<Variable> variables;
};

// Whether the copies' places depend on how many devices each node has.
bool launcher_counts_devices(const Strings& command);

// The command and the variables that make its copies one job. An error if its own options forbid that.
// `scripts` is the text of the shell scripts that it names.
Result<LauncherStart> join_launchers(const Strings& command, std::string_view scripts,
                                     const LauncherPlace& place);

// Whether the command is such a launcher itself, and not a script that may call one.
bool is_rank_launcher(const Strings& command);

// A warning, or "": a script calls a launcher in a way that no variable can change.
std::string hidden_launcher_notice(const Strings& command, std::string_view scripts);

}  // namespace allclear
