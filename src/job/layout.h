#pragma once

#include "libraries/job_settings.h"
#include "model/protocol.h"

namespace allclear {

struct JobRequest {
  Strings command;
  std::optional<int> per_node = 1;  // None: one for each GPU or NPU.
  bool mpi = false;
  bool ray = false;
  std::vector<Variable> exported;  // By -x.
  std::string scripts;             // The text of the shell scripts that the command names.
};

struct RankPlace {
  NodeId node = 0;
  SpawnRequest spawn;
};

// A process of the job on that node: in the user's directory, with the node's settings.
SpawnRequest spawn_on_node(const Snapshot& snapshot, const JobSettings& settings, NodeId node,
                           const Strings& command);
// Those of -x that outrank whatever allclear sets.
std::vector<Variable> exports_with_last_word(const JobRequest& request);

// The ranks in order, node after node, each with all its variables. Pure. An error if the command
// would split into several jobs.
Result<std::vector<RankPlace>> lay_out_ranks(const Snapshot& snapshot, const Plan& plan,
                                             const JobSettings& settings, const JobRequest& request);

}  // namespace allclear
