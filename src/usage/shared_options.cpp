#include "usage/shared_options.h"

#include "cli/outline.h"

namespace allclear {
namespace {

constexpr double kLongestSeconds = 1e7;

const CLI::Validator kPlainName(
    [](const std::string& text) {
      const bool sound =
          !text.empty() && text[0] != '-' && words(text) == Strings{text} && printable(text) == text;
      return sound ? "" : "needs a name as docker or kubectl lists it";
    },
    "");

// An unset shell variable must not turn into this machine, or into all pods.
const CLI::Validator kNotBlank(
    [](const std::string& text) { return trim(text).empty() ? "needs a value" : ""; }, "");

// FROM[:TO[:ro]] becomes /FROM:/TO[:ro].
std::string complete_mount(const std::string& text) {
  Strings parts = split(text, ":");
  if (parts.empty() || join(parts, ":") != text)
    throw CLI::ValidationError("needs FROM[:TO], such as /data:/mnt");
  if (parts[0] == "." || parts[0].starts_with("./")) parts[0].replace(0, 1, working_directory());
  if (!parts[0].starts_with('/')) parts[0] = working_directory() + "/" + parts[0];
  if (parts.size() == 1 || parts[1] == "ro") parts.insert(parts.begin() + 1, parts[0]);
  if (!parts[1].starts_with('/') || parts.size() > 3 || contains(parts[0], ":"))
    throw CLI::ValidationError("needs FROM[:TO][:ro], where TO starts with / and neither path has a colon");
  return join(parts, ":");
}

std::vector<CLI::Option*> in_group(const char* group, std::vector<CLI::Option*> options) {
  for (CLI::Option* option : options) option->group(group);
  return options;
}

std::vector<CLI::Option*> add_container_options(CLI::App& command, TargetOptions& target) {
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return command.add_option(name, value, help)->type_name(type)->allow_extra_args(false);
  };
  Access& access = target.access;
  CLI::Option* container = add("--container", access.container, "NAME",
                               "Work inside this running container of Docker or Podman, or of each pod");
  CLI::Option* image =
      add("--image", access.image, "IMAGE", "Work inside a throw-away container of this image");
  CLI::Option* mount =
      add("--mount", access.mounts, "FROM[:TO]", "Mount this path of each node into --image");
  CLI::Option* option = add("--container-option", access.container_options, "OPTION",
                            "Add this argument to docker run, such as --container-option=--privileged");
  CLI::Option* sudo = command.add_flag("--sudo", access.sudo, "Run docker or podman with sudo");
  CLI::Option* exec =
      add("--exec", access.exec, "TEMPLATE", "Get the shell from this command; with {host}, instead of ssh");
  CLI::Option* pods =
      add("--pods", target.pods, "SELECTOR", "The Kubernetes pods with these labels, such as app=train");
  CLI::Option* pod_namespace =
      add("--namespace", access.pod_namespace, "NAME", "Where the pods are (default: as for kubectl)");
  container->check(kPlainName)->excludes(image)->excludes(exec);
  image->check(kPlainName)->excludes(exec);
  mount->transform(complete_mount)->needs(image);
  option->needs(image);
  exec->check(kNotBlank);
  pods->check(kNotBlank);
  pod_namespace->check(kPlainName);
  return {container, image, mount, option, sudo, exec, pods, pod_namespace};
}

std::vector<CLI::Option*> add_fabric_options(CLI::App& command, FabricChoice& choice) {
  const auto add = [&](const char* name, Strings& items, const char* help) {
    return command.add_option(name, items, help)->type_name("LIST")->delimiter(',')->allow_extra_args(false);
  };
  return {add("--fabric", choice.wanted, "The interfaces or subnets that the job must use"),
          add("--not-fabric", choice.refused, "The interfaces or subnets that it must not use")};
}

}  // namespace

CLI::Validator positive_seconds() {
  return {[](const std::string& text) {
            char* end = nullptr;
            const double seconds = std::strtod(text.c_str(), &end);
            return *end == '\0' && seconds > 0 && seconds <= kLongestSeconds
                       ? ""
                       : "needs a positive number of seconds, such as 30";
          },
          ""};
}

std::vector<CLI::Option*> add_host_options(CLI::App& command, TargetOptions& target) {
  CLI::Option* hosts = command.add_option(
      "hosts", target.hosts, "[user@]name[:ssh-port], an address, a range such as node[01-16], or pod/NAME");
  CLI::Option* hostfile = command.add_option(
      "--hostfile", target.hostfiles, "Hosts from a file of Open MPI, MPICH or DeepSpeed, or a plain list");
  CLI::Option* timeout = command.add_option("--connect-timeout", target.connect_seconds,
                                            "How long it may take to reach a node (default 10)");
  hosts->type_name("HOST");
  hostfile->type_name("FILE")->allow_extra_args(false)->group(kNodesGroup);
  timeout->type_name("SECONDS")->check(positive_seconds())->group(kNodesGroup);
  return {hosts, hostfile, timeout};
}

std::vector<CLI::Option*> add_target_options(CLI::App& command, TargetOptions& target) {
  std::vector<CLI::Option*> options = add_host_options(command, target);
  CLI::Option* ssh = command.add_flag("--ssh", target.ssh, "Use ssh even inside a Slurm allocation");
  CLI::Option* mpirun =
      command.add_option("--mpirun", target.mpirun, "The MPI to use, instead of the mpirun on PATH");
  append(options, in_group(kNodesGroup, {ssh, mpirun->type_name("PATH")}));
  append(options, in_group(kContainersGroup, add_container_options(command, target)));
  append(options, in_group(kNetworkGroup, add_fabric_options(command, target.fabric)));
  return options;
}

CLI::Option* add_engine_option(CLI::App& command, CheckRequest& request) {
  const auto choose = [&request](const std::string& name) {
    request.engine = parse_name<Engine>(lower(name));
    if (!request.engine)
      throw CLI::ValidationError("--engine",
                                 fmt::format("\"{}\" is none of nccl, hccl, mpi, nvshmem and gloo", name));
  };
  return command
      .add_option_function<std::string>("--engine", choose, "The library that the verdict rests on")
      ->type_name("nccl|hccl|mpi|nvshmem|gloo");
}

}  // namespace allclear
