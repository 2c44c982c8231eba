#include "cluster/transport.h"

#include <ifaddrs.h>

#include <cmath>
#include <csignal>

#include "base/files.h"
#include "base/lists.h"
#include "base/socket_address.h"

namespace allclear {
namespace {

bool is_own_address(const IpAddress& address) {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) return false;
  bool found = false;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    const auto own = entry->ifa_addr != nullptr ? SocketAddress::from(entry->ifa_addr) : std::nullopt;
    found |= own && own->ip() == address;
  }
  freeifaddrs(list);
  return found;
}

// Only for a name that can mean nothing else: no lookup is made, and an ssh port or another user rules it
// out.
bool is_this_machine(const Host& host) {
  if (host.ssh_port.value_or(22) != 22 || (!host.user.empty() && host.user != user_name())) return false;
  if (const auto address = host.address ? host.address : IpAddress::parse(host.name))
    return is_own_address(*address);
  const std::string own = lower(host_name());
  return has(Strings{"localhost", own, own.substr(0, own.find('.')), own + ".local"}, lower(host.name));
}

// What describes the whole job would ask this one-node step for the tasks, GPUs and labels of all nodes.
Command srun_command(const Host& host) {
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
  if (host.access.slurm_gpus) arguments.push_back(fmt::format("--gpus={}", *host.access.slurm_gpus));
  if (host.access.slurm_gpus == 0) arguments.back() = "--gres=none";
  arguments.emplace_back("/bin/sh");
  return {.arguments = arguments, .environment = environment};
}

Command ssh_command(const Host& host, const Timeouts& timeouts) {
  Strings arguments = {"ssh", "-T", "-x", "-e", "none"};
  const auto option = [&](const std::string& text) { append(arguments, {"-o", text}); };
  option("BatchMode=yes");
  option(fmt::format("ConnectTimeout={}", static_cast<int>(std::ceil(timeouts.connect_seconds))));
  if (timeouts.job_silence_seconds) {
    // ssh must neither give up before we do, nor wait for a dead node for ever once we have gone.
    option(fmt::format("ServerAliveInterval={}", static_cast<int>(std::ceil(*timeouts.job_silence_seconds))));
    option("ServerAliveCountMax=1");
  }
  // What the user's configuration adds for interactive logins would open ports, or outlive us.
  option("ClearAllForwardings=yes");
  option("PermitLocalCommand=no");
  option("ControlMaster=no");
  if (timeouts.fresh_login) option("ControlPath=none");
  // Old versions lack RemoteCommand. The first IgnoreUnknown wins, so ours must cover the user's too.
  option("IgnoreUnknown=*");
  option("RemoteCommand=none");
  option("LogLevel=ERROR");  // A quieter level hides why a login failed; a louder one prints the banner.
  if (host.address) {
    option("HostName=" + host.address->text());
    option("HostKeyAlias=" + host.name);
  }
  if (host.ssh_port) append(arguments, {"-p", std::to_string(*host.ssh_port)});
  if (!host.user.empty()) append(arguments, {"-l", host.user});
  // The remote command is one plain word, so it means the same to csh and fish. The script follows on stdin.
  append(arguments, {"--", host.name, "/bin/sh"});

  // A jump host's ssh doesn't inherit BatchMode. Without a terminal or an askpass program, it can't prompt
  // either.
  Environment environment = current_environment();
  environment["SSH_ASKPASS_REQUIRE"] = "never";
  environment.erase("DISPLAY");
  return {.arguments = arguments, .environment = environment};
}

}  // namespace

std::string with_host(const std::string& text, const Host& host) {
  return replaced(text, "{host}", host.name);
}

std::string exec_line(const Host& host) {
  const Strings parts = words(host.access.exec);
  const bool has_shell = !parts.empty() && has(std::array{"sh", "bash"}, base_name(parts.back()));
  return with_host(host.access.exec, host) + (has_shell ? "" : " /bin/sh");
}

bool needs_no_shell(const Host& host) { return host.access == Access{} && is_this_machine(host); }

Command shell_command(const Host& host, const Timeouts& timeouts) {
  Command command = host.access.replaces_ssh() ? Command{.arguments = {"/bin/sh", "-c", exec_line(host)}}
                    : host.access.srun         ? srun_command(host)
                    : is_this_machine(host)    ? Command{.arguments = {"/bin/sh"}}
                                               : ssh_command(host, timeouts);
  if (!command.environment) command.environment = current_environment();
  if (command.arguments[0] != "ssh")
    command.environment->erase("SSH_CONNECTION");  // It tells of the user's own login.
  command.own_session = true;
  // That of a job must outlive us, to carry the farewell to the agent.
  if (!timeouts.job_silence_seconds || host.access.srun) command.parent_death_signal = SIGKILL;
  return command;
}

}  // namespace allclear
