#include "cli/options.h"

#include "base/files.h"
#include "cluster/examine.h"
#include "model/tuning.h"
#include "report/progress.h"

namespace allclear {

ClusterOptions cluster_options(const TargetOptions& options) {
  return {.timeouts = {.connect_seconds = options.connect_seconds},
          .show_activity = [progress = Progress()](const std::string& activity) mutable {
            progress.show(activity);
          }};
}

CheckRequest request_for(const TargetOptions& target, CheckRequest request) {
  request.fabric = target.fabric;
  return request;
}

SurveyRequest survey_for(const TargetOptions& target, const std::string& program) {
  SurveyRequest survey{.mpirun = target.mpirun,
                       .program = program,
                       .directory = working_directory(),
                       .program_in_depth = true};
  // The defaults of PyTorch's store and of HCCL.
  for (const auto& [variable, usual] :
       {std::pair("MASTER_PORT", 29500), std::pair("HCCL_IF_BASE_PORT", 60000)}) {
    const int64_t port = parse_integer(get_variable(variable)).value_or(0);
    survey.ports.push_back(port > 0 && port < 65536 ? TakenPort{static_cast<int>(port), variable}
                                                    : TakenPort{usual, ""});
  }
  return survey;
}

SurveyRequest survey_for_plan(const TargetOptions& target) {
  // A tuning result fits one library on one kind of hardware, so these must be known.
  const bool is_tuned = exists(tuning_path());
  return {
      .mpirun = target.mpirun, .gpus = is_tuned, .libraries = is_tuned, .mpi = is_tuned, .processes = false};
}

std::vector<NamedFile> hostfiles_of(const TargetOptions& target) {
  return mapped(target.hostfiles, [](const std::string& path) { return NamedFile{"--hostfile", path}; });
}

std::string working_directory() {
  const std::string logical = get_variable("PWD");
  return logical.starts_with('/') && real_path(logical) == real_path(".") ? logical : real_path(".");
}

Result<Snapshot> examine_target(const TargetOptions& target, const CheckRequest& request,
                                const SurveyRequest& survey, Depth depth) {
  const auto hosts = resolve_hosts(request.program.empty() ? target : with_working_directory(target));
  if (!hosts) return hosts.error();
  ClusterOptions options = cluster_options(target);
  if (request.timeout_seconds) options.deadline = Deadline::in(*request.timeout_seconds);
  return with_cluster(*hosts, options, [&](Cluster& cluster) {
    return examine(cluster, request_for(target, request), survey, depth);
  });
}

}  // namespace allclear
