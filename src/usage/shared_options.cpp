#include "usage/shared_options.h"

namespace allclear {
namespace {

constexpr double kLongestSeconds = 1e7;

const CLI::Validator kEngineName(
    [](const std::string& text) {
      const bool sound =
          !text.empty() && text[0] != '-' && words(text) == Strings{text} && printable(text) == text;
      return sound ? "" : "needs a name as Docker lists it";
    },
    "");

std::vector<CLI::Option*> add_access_options(CLI::App& command, TargetOptions& target) {
  const auto add = [&](const char* name, std::string& value, const char* type, const char* help) {
    return command.add_option(name, value, help)->type_name(type);
  };
  Access& access = target.access;
  CLI::Option* container =
      add("--container", access.container, "NAME", "Work inside this running Docker or Podman container");
  CLI::Option* image =
      add("--image", access.image, "IMAGE", "Work inside a throw-away container of this image");
  CLI::Option* exec =
      add("--exec", access.exec, "TEMPLATE", "Get the shell from this command; with {host}, instead of ssh");
  exec->check([](const std::string& text) { return trim(text).empty() ? "needs a command" : ""; });
  container->check(kEngineName)->excludes(image)->excludes(exec);
  image->check(kEngineName)->excludes(exec);
  return {container, image, exec,
          command.add_flag("--ssh", target.ssh, "Use ssh even inside a Slurm allocation")};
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

std::vector<CLI::Option*> add_target_options(CLI::App& command, TargetOptions& target) {
  std::vector<CLI::Option*> options = {
      command
          .add_option("hosts", target.hosts,
                      "[user@]name[:ssh-port], an address, or a range such as node[01-16]")
          ->type_name("HOST"),
      command
          .add_option("--hostfile", target.hostfiles,
                      "Hosts from a file of Open MPI, MPICH or DeepSpeed, or a plain list")
          ->type_name("FILE")
          ->allow_extra_args(false),
      command
          .add_option("--connect-timeout", target.connect_seconds,
                      "How long ssh may take to reach a node (default 10)")
          ->type_name("SECONDS")
          ->check(positive_seconds()),
      command.add_option("--mpirun", target.mpirun, "The MPI to use, instead of the mpirun on PATH")
          ->type_name("PATH")};
  append(options, add_access_options(command, target));
  append(options, add_fabric_options(command, target.fabric));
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
