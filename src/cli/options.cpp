#include "cli/options.h"

#include <set>

#include "base/files.h"
#include "base/isolated.h"
#include "cluster/examine.h"
#include "inventory/hostfile.h"
#include "inventory/slurm.h"
#include "model/tuning.h"
#include "report/progress.h"

namespace allclear {

namespace {

constexpr double kScontrolSeconds = 30;

// A prolog has the job's variables too, but a step that it started would wait for the prolog.
Result<Hosts> allocated_hosts() {
  if (get_variable("SLURM_JOB_ID").empty() || !get_variable("SLURM_SCRIPT_CONTEXT").empty()) return Hosts{};
  const std::string list = get_variable("SLURM_JOB_NODELIST");
  const auto hosts = list.empty() ? Hosts{} : parse_host_list(list, AfterColon::slots);
  return hosts ? hosts : hosts.error().within("SLURM_JOB_NODELIST");
}

// Only slurmctld knows how such a request was spread over the nodes.
Status add_slurm_gpus(Hosts& hosts) {
  const bool may_have_gpus = any(current_environment(), [](const auto& variable) {
    return variable.first.starts_with("SLURM_") &&
           (contains(variable.first, "GPU") || contains(variable.first, "TRES"));
  });
  const Strings command = {"scontrol", "--details", "show", "job", get_variable("SLURM_JOB_ID")};
  const auto job = Isolated::program(command, kScontrolSeconds).finish();
  if (!job) return may_have_gpus ? Status(job.error().within("asking Slurm for each node's GPUs")) : Done{};
  const std::map<std::string, int> gpus = slurm_gpus_by_node(*job);
  for (Host& host : hosts) {
    if (host.access.srun && gpus.contains(host.name)) host.access.slurm_gpus = gpus.at(host.name);
  }
  return Done{};
}

}  // namespace

Result<Hosts> resolve_hosts(const TargetOptions& options) {
  auto hosts = parse_host_arguments(options.hosts);
  if (!hosts) return hosts;
  for (const std::string& path : options.hostfiles) {
    auto more = read_hostfile(path);
    if (!more) return more;
    append(*hosts, *more);
  }
  const auto allocation = allocated_hosts();
  if (!allocation) return allocation.error();
  if (hosts->empty()) hosts = allocation;
  if (hosts->empty() && options.access.replaces_ssh()) return Error{"--exec has {host}, so name the hosts"};
  if (hosts->empty()) hosts->push_back({.name = host_name()});
  std::set<std::string> allocated;
  for (const Host& host : options.ssh ? Hosts{} : *allocation) allocated.insert(host.name);
  hosts = merge_repeats(*hosts);
  for (Host& host : *hosts) {
    host.access = options.access;
    host.access.srun =
        allocated.contains(host.name) && host.user.empty() && !host.ssh_port && !host.access.replaces_ssh();
  }
  if (any(*hosts, [](const Host& host) { return host.access.srun; })) {
    const Status counted_gpus = add_slurm_gpus(*hosts);
    if (!counted_gpus) return counted_gpus.error();
  }
  return hosts;
}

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

Status check_outputs(const std::vector<NamedFile>& outputs, std::vector<NamedFile> inputs) {
  for (const NamedFile& output : outputs) {
    if (!output.path) continue;
    const Status writable = check_writable(*output.path);
    if (!writable) return writable.error().within(output.option);
    const NamedFile* other = first(
        inputs, [&](const NamedFile& each) { return each.path && is_same_file(*each.path, *output.path); });
    if (other != nullptr)
      return Error{fmt::format("{} {} would overwrite the file of {}; name another", output.option,
                               *output.path, other->option)};
    inputs.push_back(output);
  }
  return Done{};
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
  const auto hosts = resolve_hosts(target);
  if (!hosts) return hosts.error();
  ClusterOptions options = cluster_options(target);
  if (request.timeout_seconds) options.deadline = Deadline::in(*request.timeout_seconds);
  return with_cluster(*hosts, options, [&](Cluster& cluster) {
    return examine(cluster, request_for(target, request), survey, depth);
  });
}

}  // namespace allclear
