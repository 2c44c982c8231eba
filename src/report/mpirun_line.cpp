#include "report/mpirun_line.h"

#include "base/lists.h"
#include "inventory/hosts.h"
#include "libraries/engines.h"

namespace allclear {
namespace {

// Those of Ray, vLLM and PyTorch's RPC mean nothing to a program under mpirun.
std::vector<PlannedSetting> for_mpi_jobs(const std::vector<PlannedSetting>& settings) {
  return filtered(settings, [](const PlannedSetting& setting) {
    return (is_communication_variable(setting.name) && !setting.name.starts_with("TP_")) ||
           setting.name == "MASTER_ADDR";
  });
}

Strings ssh_options(const Host& host) {
  Strings options;
  if (host.ssh_port) append(options, {"-p", std::to_string(*host.ssh_port)});
  if (!host.user.empty()) append(options, {"-l", host.user});
  return options;
}

std::string reachable_name(const Host& host) { return host.address ? host.address->text() : host.name; }

// Launchers read a colon as a separator, so an IPv6 address needs a name, which ssh's configuration then
// maps.
bool needs_alias(const Host& host) { return contains(reachable_name(host), ":"); }

std::string launch_name(const Snapshot& snapshot, NodeId node) {
  const Host& host = snapshot.nodes[node].host;
  return needs_alias(host) ? fmt::format("allclear-node{}", node) : reachable_name(host);
}

// These come from a snapshot, which anyone may have written. No quoting would protect ssh's configuration.
Status check_names(const Snapshot& snapshot) {
  for (const Node& node : snapshot.nodes) {
    const auto parsed = parse_host_arguments({host_argument(node.host)});
    if (!parsed) return parsed.error();
    const Host& read_back = parsed->front();
    if (parsed->size() != 1 || read_back.name != reachable_name(node.host) ||
        read_back.user != node.host.user)
      return Error{fmt::format("\"{}\" is no host", host_argument(node.host))};
  }
  return Done{};
}

struct Logins {
  std::string preparation;  // A command that must run first.
  std::string options;      // For ssh.
};

// Both launchers pass the same options to every ssh. Ports or users that differ need a configuration file.
Logins plan_logins(const Snapshot& snapshot, const NodeIds& remote) {
  if (remote.empty()) return {};
  const Strings common = ssh_options(snapshot.nodes[remote[0]].host);
  const auto is_like_first = [&](NodeId node) {
    return ssh_options(snapshot.nodes[node].host) == common && !needs_alias(snapshot.nodes[node].host);
  };
  if (all(remote, is_like_first)) return {"", join(common, " ")};
  Strings lines;
  for (const NodeId node : remote) {
    const Host& host = snapshot.nodes[node].host;
    if (!ssh_options(host).empty() || needs_alias(host))
      lines.push_back("Host " + launch_name(snapshot, node));
    if (needs_alias(host)) lines.push_back("HostName " + replaced(reachable_name(host), "%", "%%"));
    if (host.ssh_port) lines.push_back(fmt::format("Port {}", *host.ssh_port));
    if (!host.user.empty()) lines.push_back("User " + host.user);
  }
  append(lines, {"Host *", "Include ~/.ssh/config /etc/ssh/ssh_config"});
  return {
      fmt::format("printf '%s\\n' {} > ~/.ssh/allclear-mpirun && ", join(mapped(lines, shell_quote), " ")),
      "-F $HOME/.ssh/allclear-mpirun"};
}

// mpirun gives all ranks the same values, so those that differ are chosen by a shell on each node.
std::string environment_words(const Situation& situation) {
  const NodeIds& nodes = situation.fabric.nodes;
  Strings removed;
  Strings set;
  for (const PlannedSetting& setting : for_mpi_jobs(situation.plan.at(nodes[0]).those(true))) {
    if (setting.value) {
      set.push_back(assignment(setting));
    } else {
      removed.push_back("-u " + setting.name);
    }
  }
  std::string cases;
  for (const NodeId node : nodes) {
    Strings own =
        mapped(for_mpi_jobs(situation.plan.at(node).those(false)), [](const PlannedSetting& setting) {
          return setting.value ? "export " + shell_quote(printable(setting.name + "=" + *setting.value))
                               : "unset " + setting.name;
        });
    // Hydra sets this to the name that it logs in by, which leads to the management port.
    if (contains(situation.snapshot.facts(node).mpi->device, "ch3"))
      own.push_back("export MPIR_CVAR_CH3_INTERFACE_HOSTNAME=" + situation.plan.at(node).address.text());
    if (!own.empty())
      cases +=
          fmt::format("{}) {};; ", shell_quote(printable(situation.snapshot.facts(node).identity.host_name)),
                      join(own, "; "));
  }
  append(removed, set);
  std::string text = removed.empty() ? "" : " env " + join(removed, " ");
  if (!cases.empty())
    text += " sh -c " + shell_quote("case $(uname -n) in " + cases + "esac; exec \"$@\"") + " sh";
  return text;
}

// For MPICH's and Intel MPI's launcher.
std::string hydra_words(const Mpi& mpi, const Logins& logins, const std::string& head_address,
                        const Strings& hosts) {
  const char* variable =
      mpi.product == "Intel MPI" ? "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS" : "HYDRA_LAUNCHER_EXTRA_ARGS";
  const std::string ssh = logins.options.empty() ? "" : fmt::format("{}=\"{}\" ", variable, logins.options);
  return fmt::format("{}{} -localhost {} -hosts {}", ssh, shell_quote(printable(mpi.launcher)), head_address,
                     join(hosts, ","));
}

std::string open_mpi_words(const Situation& situation, const Logins& logins, const Strings& hosts) {
  const Facts& head = situation.snapshot.facts(situation.fabric.nodes[0]);
  const NodePlan& plan = situation.plan.at(situation.fabric.nodes[0]);
  std::string line = shell_quote(printable(head.mpi->launcher));
  if (head.system.user == "root") line += " --allow-run-as-root";
  line += " --bind-to none";
  if (!logins.options.empty()) line += fmt::format(" --mca plm_rsh_agent \"ssh {}\"", logins.options);
  if (hosts.size() > 2)
    line += head.mpi->major_version() < 5 ? " --mca plm_rsh_no_tree_spawn 1"
                                          : " --prtemca plm_ssh_no_tree_spawn 1";
  const PlannedSetting* daemons = plan.find("OMPI_MCA_oob_tcp_if_include");
  if (daemons != nullptr && daemons->value)
    line += " --mca oob_tcp_if_include " + shell_quote(printable(*daemons->value));
  // Open MPI leaves the user's other settings behind on this node.
  for (const Setting& setting : head.settings) {
    const bool forwarded = setting.name.starts_with("OMPI_") || plan.find(setting.name) != nullptr;
    if (setting.origin != kFromController || forwarded) continue;
    // A value that held a secret is masked here, so mpirun takes it from the shell.
    const std::string word =
        contains(setting.value, "***") ? setting.name : setting.name + "=" + setting.value;
    line += " -x " + shell_quote(printable(word));
  }
  return line + " -H " + join(hosts, ",");
}

}  // namespace

Result<SettingsText> mpirun_line(const Situation& situation, const Strings& command) {
  const Snapshot& snapshot = situation.snapshot;
  const NodeIds& nodes = situation.fabric.nodes;
  if (!mpi_is_uniform(snapshot, nodes))
    return Error{"the nodes have no MPI in common; allclear check says which lacks it"};
  if (const Status names = check_names(snapshot); !names) return names.error();
  const Facts& head = snapshot.facts(nodes[0]);
  const IpAddress head_ip = launch_address(situation.fabric, situation.plan, nodes[0]);
  const std::string head_address = head_ip.is_loopback() && nodes.size() > 1 ? "localhost" : head_ip.text();
  int ranks = 0;
  const Strings hosts = mapped(nodes, [&](NodeId node) {
    const int slots =
        std::max(snapshot.nodes[node].host.slots.value_or(snapshot.facts(node).accelerators()), 1);
    ranks += slots;
    // By its address, mpirun knows the first node for itself, whatever the user calls it.
    return fmt::format("{}:{}", node == nodes[0] ? head_address : launch_name(snapshot, node), slots);
  });
  const Logins logins = plan_logins(snapshot, NodeIds(nodes.begin() + 1, nodes.end()));

  std::string line = logins.preparation;
  line += head.mpi->flavour == MpiFlavour::mpich ? hydra_words(*head.mpi, logins, head_address, hosts)
                                                 : open_mpi_words(situation, logins, hosts);
  line += fmt::format(" -n {}{}", ranks, environment_words(situation));
  for (const std::string& word : command) line += " " + shell_quote(word);

  SettingsText result{.text = line + "\n"};
  for (const PlannedSetting& setting : for_mpi_jobs(situation.plan.at(nodes[0]).settings))
    result.remarks.push_back(setting.name + ": " + setting.reason);
  const bool differs_by_node =
      any(nodes, [&](NodeId node) { return !for_mpi_jobs(situation.plan.at(node).those(false)).empty(); });
  if (differs_by_node) append(result.remarks, namesake_warnings(situation, nodes));
  result.remarks.push_back(fmt::format("run this on {}{}", snapshot.name(nodes[0]),
                                       command.empty() ? ", with your program at its end" : ""));
  return result;
}

}  // namespace allclear
