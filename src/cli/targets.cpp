#include <set>

#include "base/files.h"
#include "base/isolated.h"
#include "cli/options.h"
#include "cli/pod_targets.h"
#include "inventory/hostfile.h"
#include "inventory/ranges.h"
#include "inventory/remembered.h"
#include "inventory/slurm.h"
#include "model/file_states.h"

namespace allclear {
namespace {

constexpr double kScontrolSeconds = 30;

// A prolog is about its own node. It has the job's variables too, but a step that it started would wait for
// it.
bool is_slurm_prolog() { return !get_variable("SLURM_SCRIPT_CONTEXT").empty(); }

Result<Hosts> allocated_hosts() {
  if (get_variable("SLURM_JOB_ID").empty() || is_slurm_prolog()) return Hosts{};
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

Result<Hosts> named_hosts(const TargetOptions& options) {
  auto hosts = parse_host_arguments(options.hosts);
  if (!hosts) return hosts;
  for (const std::string& path : options.hostfiles) {
    auto more = read_hostfile(path);
    if (!more) return more;
    append(*hosts, *more);
  }
  return hosts;
}

Result<Hosts> usual_hosts() {
  if (is_slurm_prolog()) return Hosts{};
  const std::string list(trim(get_variable(kHostsVariable)));
  auto hosts = list.empty() ? read_remembered_hosts() : parse_host_arguments({list});
  if (!hosts) return list.empty() ? hosts.error() : hosts.error().within(kHostsVariable);
  if (hosts->empty()) return hosts;
  remark(fmt::format("using {}, {}", listed(fold_ranges(mapped(*hosts, host_argument))),
                     list.empty() ? "which setup remembered" : fmt::format("from {}", kHostsVariable)));
  return hosts;
}

Host this_machine() {
  Host host{.name = host_name()};
  if (!get_variable("KUBERNETES_SERVICE_HOST").empty()) host.pod.emplace();
  return host;
}

Result<Hosts> resolve_machines(Hosts hosts, const Hosts& allocation, const TargetOptions& options) {
  if (!options.access.pod_namespace.empty())
    return Error{"--namespace is for pods; name them with --pods SELECTOR, or as pod/NAME"};
  if (options.access.sudo && options.access.container.empty() && options.access.image.empty())
    return Error{"--sudo puts sudo in front of docker or podman, so it needs --image or --container"};
  if (hosts.empty() && options.access.replaces_ssh()) return Error{"--exec has {host}, so name the hosts"};
  if (hosts.empty()) hosts.push_back(this_machine());
  std::set<std::string> allocated;
  for (const Host& host : options.ssh ? Hosts{} : allocation) allocated.insert(host.name);
  for (Host& host : hosts) {
    host.access = options.access;
    host.access.srun =
        allocated.contains(host.name) && host.user.empty() && !host.ssh_port && !host.access.replaces_ssh();
  }
  if (any(hosts, [](const Host& host) { return host.access.srun; })) {
    const Status counted_gpus = add_slurm_gpus(hosts);
    if (!counted_gpus) return counted_gpus.error();
  }
  return hosts;
}

}  // namespace

Result<Hosts> resolve_hosts(const TargetOptions& options) {
  auto hosts = named_hosts(options);
  if (!hosts) return hosts;
  if (!options.pods.empty()) return resolve_pods(merge_repeats(*hosts), options);
  const auto allocation = allocated_hosts();
  if (!allocation) return allocation.error();
  if (hosts->empty()) hosts = allocation->empty() ? usual_hosts() : allocation;
  if (!hosts) return hosts;
  hosts = merge_repeats(*hosts);
  if (any(*hosts, [](const Host& host) { return host.access.kubectl; })) return resolve_pods(*hosts, options);
  return resolve_machines(*hosts, *allocation, options);
}

TargetOptions with_working_directory(TargetOptions target) {
  const std::string directory = working_directory();
  const bool would_hide_the_images_own = split(directory, "/").size() < 2 || is_system_path(directory);
  const bool is_mounted_over = any(
      target.access.mounts, [&](const std::string& mount) { return split(mount, ":").at(1) == directory; });
  if (!target.access.image.empty() && !would_hide_the_images_own && !is_mounted_over &&
      !contains(directory, ":"))
    target.access.working_directory = directory;
  return target;
}

}  // namespace allclear
