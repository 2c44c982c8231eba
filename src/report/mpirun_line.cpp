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
    (setting.value ? set : removed).push_back(setting.value ? assignment(setting) : "-u " + setting.name);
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
  const std::string launcher = shell_quote(printable(head.mpi->launcher));
  if (head.mpi->flavour == MpiFlavour::mpich) {
    const char* variable = head.mpi->product == "Intel MPI" ? "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"
                                                            : "HYDRA_LAUNCHER_EXTRA_ARGS";
    if (!logins.options.empty()) line += fmt::format("{}=\"{}\" ", variable, logins.options);
    line += fmt::format("{} -localhost {} -hosts {}", launcher, head_address, join(hosts, ","));
  } else {
    line += launcher + (head.system.user == "root" ? " --allow-run-as-root" : "") + " --bind-to none";
    if (!logins.options.empty()) line += fmt::format(" --mca plm_rsh_agent \"ssh {}\"", logins.options);
    if (nodes.size() > 2)
      line += head.mpi->major_version() < 5 ? " --mca plm_rsh_no_tree_spawn 1"
                                            : " --prtemca plm_ssh_no_tree_spawn 1";
    const PlannedSetting* daemons = situation.plan.at(nodes[0]).find("OMPI_MCA_oob_tcp_if_include");
    if (daemons != nullptr && daemons->value)
      line += " --mca oob_tcp_if_include " + shell_quote(printable(*daemons->value));
    // Open MPI leaves the user's other settings behind on this node.
    for (const Setting& setting : head.settings) {
      const bool forwarded =
          setting.name.starts_with("OMPI_") || situation.plan.at(nodes[0]).find(setting.name) != nullptr;
      // A value that held a secret is masked here, so mpirun takes it from the shell.
      const std::string word =
          contains(setting.value, "***") ? setting.name : setting.name + "=" + setting.value;
      if (setting.origin == kFromController && !forwarded) line += " -x " + shell_quote(printable(word));
    }
    line += " -H " + join(hosts, ",");
  }
  line += fmt::format(" -n {}{}", ranks, environment_words(situation));
  for (const std::string& word : command) line += " " + shell_quote(word);

  SettingsText result{.text = line + "\n"};
  for (const PlannedSetting& setting : for_mpi_jobs(situation.plan.at(nodes[0]).settings))
    result.remarks.push_back(setting.name + ": " + setting.reason);
  result.remarks.push_back(fmt::format("run this on {}{}", snapshot.name(nodes[0]),
                                       command.empty() ? ", with your program at its end" : ""));
  return result;
}

}  // namespace allclear
