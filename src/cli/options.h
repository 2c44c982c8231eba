#pragma once

#include <functional>

#include "cli/output.h"
#include "cli/output_files.h"
#include "cluster/cluster.h"
#include "inventory/hosts.h"
#include "model/tasks.h"
#include "schedule/schedule.h"

namespace allclear {

// What all commands that reach nodes take.
struct TargetOptions {
  Strings hosts;
  Strings hostfiles;
  std::string pods;  // A label selector.
  double connect_seconds = Timeouts{}.connect_seconds;
  std::string mpirun;
  Access access;
  FabricChoice fabric;
  bool ssh = false;  // Even inside a Slurm allocation.
};

inline constexpr const char* kHostsVariable = "ALLCLEAR_HOSTS";

// For a command that starts the user's program: an image gets the working directory, unless that would hide
// one of its own.
TargetOptions with_working_directory(TargetOptions target);

// With none named, the first of these that there is: those of the Slurm allocation, of ALLCLEAR_HOSTS, of
// `setup`, or this machine. It says on stderr if it takes the second or the third.
Result<Hosts> resolve_hosts(const TargetOptions& options);
ClusterOptions cluster_options(const TargetOptions& options);

// Runs `work`, and lets the agents clean up. If a signal came meanwhile, it then ends this process by that.
template <typename Work>
auto with_cluster(const Hosts& hosts, const ClusterOptions& options, Work work) {
  auto cluster = std::make_unique<Cluster>(hosts, options);
  auto result = work(*cluster);
  const int interruption = cluster->interruption();
  cluster.reset();
  if (interruption != 0) die_by(interruption);
  return result;
}

// `request` with what the options of all commands add to it.
CheckRequest request_for(const TargetOptions& target, CheckRequest request = {});

// All that a check looks at, and the program if one is named.
SurveyRequest survey_for(const TargetOptions& target, const std::string& program = "");

// No more than the settings depend on, so that `env` and `run` start quickly and still plan as `check` does.
SurveyRequest survey_for_plan(const TargetOptions& target);

std::vector<NamedFile> hostfiles_of(const TargetOptions& target);

// As the shell has it, with its links: they may resolve differently on the nodes.
std::string working_directory();

// Reaches the nodes that `target` names, examines them, and leaves them again.
Result<Snapshot> examine_target(const TargetOptions& target, const CheckRequest& request,
                                const SurveyRequest& survey, Depth depth);

}  // namespace allclear
