#include "base/lists.h"
#include "cluster/access/methods.h"

namespace allclear {
namespace {

// What describes the whole job would ask this one-node step for the tasks, GPUs and labels of all nodes.
Command srun_shell(const Host& host, const Timeouts& /*timeouts*/) {
  Environment environment = current_environment();
  std::erase_if(environment, [](const auto& entry) {
    const std::string& name = entry.first;
    return (name.starts_with("SLURM_") || name.starts_with("SRUN_")) && !name.starts_with("SLURM_CONF") &&
           !has(std::array{"SLURM_JOB_ID", "SLURM_JWT", "SLURM_CLUSTER_NAME"}, name);
  });
  // Without --unbuffered, Slurm holds output back until a line is complete.
  Strings arguments = {"srun",         "--nodes=1", "--ntasks=1",         "--nodelist=" + host.name,
                       "--overlap",    "--whole",   "--cpu-bind=none",    "--mpi=none",
                       "--unbuffered", "--quiet",   "--job-name=allclear"};
  // A step that names no GPUs gets the job's request, which may be for all nodes together, or for one task.
  if (const std::optional<int>& gpus = host.access.slurm_gpus)
    arguments.push_back(*gpus == 0 ? "--gres=none" : fmt::format("--gpus={}", *gpus));
  arguments.emplace_back("/bin/sh");
  return {.arguments = arguments, .environment = environment};
}

}  // namespace

const AccessMethod kSrunAccess = {.applies_to = [](const Host& host) { return host.access.srun; },
                                  .shell = srun_shell,
                                  .outlives_controller = false};

}  // namespace allclear
