#include "node/survey/administration.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/files.h"
#include "base/isolated.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/process_table.h"
#include "node/processes/process_details.h"
#include "node/survey/network_managers.h"
#include "node/survey/routes.h"
#include "node/survey/undo_record.h"

namespace allclear {
namespace {

constexpr double kToolSeconds = 5;
constexpr size_t kMaxUses = 256;
constexpr size_t kMaxNeighbours = 1024;

bool is_installed(const char* tool) { return !find_program(tool, kSystemPath).empty(); }

std::string firewall_tool(const std::vector<ProcessEntry>& processes) {
  if (is_installed("ufw") && contains(read_file("/etc/ufw/ufw.conf").value_or(""), "\nENABLED=yes"))
    return "ufw";
  if (any(processes, [](const ProcessEntry& each) { return each.name == "firewalld"; })) return "firewalld";
  // Rules of the legacy iptables are invisible to nft.
  const bool legacy = contains(real_path(find_program("iptables", kSystemPath)), "legacy");
  if (is_installed("nft") && !legacy) return "nft";
  return is_installed("iptables") ? "iptables" : "";
}

std::vector<NetworkUse> connections(const Environment& environment) {
  const Strings login = words(value_in(environment, "SSH_CONNECTION"));
  const std::array<int64_t, 2> ssh_ports = {22,
                                            parse_integer(login.empty() ? "" : login.back()).value_or(22)};
  // Our own logins may go to any port.
  Strings own;
  for (const ProcessEntry& process : list_processes()) {
    if (process.name != "ssh" || read_process(process.parent).value_or(ProcessEntry{}).name != "allclear")
      continue;
    const std::string files = fmt::format("/proc/{}/fd/", process.pid);
    for (const std::string& fd : list_directory(files)) own.push_back(link_target(files + fd));
  }
  std::vector<NetworkUse> uses;
  for (const TcpSocket& socket : read_tcp_sockets(getpid())) {
    const bool login_of_somebody = has(ssh_ports, socket.local_port) || has(ssh_ports, socket.remote_port) ||
                                   has(own, "socket:[" + socket.inode + "]");
    const bool known = any(uses, [&](const NetworkUse& use) { return use.local == socket.local; });
    if (!socket.established || socket.remote == socket.local || socket.remote.is_loopback() ||
        login_of_somebody || known)
      continue;
    uses.push_back({socket.remote, socket.local,
                    fmt::format("a connection to {} port {}", socket.remote.text(), socket.remote_port)});
  }
  return uses;
}

std::vector<IpAddress> known_neighbours() {
  std::vector<IpAddress> addresses;
  for (const Neighbour& neighbour : list_neighbours().value_or({})) {
    if (!neighbour.address.is_v6() && addresses.size() < kMaxNeighbours)
      addresses.push_back(neighbour.address);
  }
  return addresses;
}

}  // namespace

std::vector<FilterChain> parse_chains(std::string_view text) {
  std::vector<FilterChain> chains;
  FilterChain current;
  for (const std::string& line : lines(text)) {
    const Strings parts = words(line);
    if (parts.size() > 2 && parts[0] == "table") current.table = parts[1] + " " + parts[2];
    if (parts.size() > 1 && parts[0] == "chain") current.name = parts[1];
    if (parts.size() > 3 && parts[0] == "type" && parts[1] == "filter")
      chains.push_back({current.table, current.name, parts[3]});
  }
  return chains;
}

// NFS and SMB give the server as an option; Ceph and Lustre in the source.
std::vector<NetworkUse> network_mounts(std::string_view mounts) {
  std::vector<NetworkUse> uses;
  for (const std::string& line : lines(mounts)) {
    const Strings fields = words(line);
    if (fields.size() < 4) continue;
    Strings candidates = split(fields[0], ":,@/");
    for (const std::string& option : split(fields[3], ",")) {
      if (option.starts_with("addr=")) candidates.push_back(option.substr(5));
    }
    for (const std::string& candidate : candidates) {
      const auto server = IpAddress::parse(candidate);
      const bool known = any(uses, [&](const NetworkUse& use) { return use.peer == server; });
      if (server && !known && uses.size() < kMaxUses)
        uses.push_back({.peer = *server, .what = "the mount " + fields[1]});
    }
  }
  return uses;
}

// Over RDMA, these have no TCP connection that would show them.
std::vector<NetworkUse> network_disks(const std::string& root) {
  std::vector<NetworkUse> uses;
  const auto add = [&](std::string_view address, const std::string& what) {
    const auto target = IpAddress::parse(address);
    if (target && uses.size() < kMaxUses) uses.push_back({.peer = *target, .what = what});
  };
  // "traddr=192.168.1.9,trsvcid=4420". A local disk has its PCI address there.
  for (const std::string& path : glob_paths(glob_escape(root) + "/sys/class/nvme/*/address")) {
    for (const std::string& field : split(read_value(path).value_or(""), ",")) {
      if (field.starts_with("traddr=")) add(after(field, "="), "the disk " + base_name(directory_of(path)));
    }
  }
  for (const std::string& path :
       glob_paths(glob_escape(root) + "/sys/class/iscsi_connection/*/persistent_address"))
    add(read_value(path).value_or(""), "an iSCSI disk");
  return uses;
}

Administration survey_administration(const Environment& environment) {
  const std::vector<ProcessEntry> processes = list_processes();
  Administration result{.firewall = firewall_tool(processes),
                        .container = exists("/.dockerenv") || exists("/run/.containerenv"),
                        .slurm_job = environment.contains("SLURM_JOB_ID"),
                        .uses = network_mounts(read_file("/proc/mounts").value_or(""))};
  append(result.uses, network_disks(""));
  append(result.uses, connections(environment));
  if (result.firewall == "nft" && geteuid() == 0) {
    const auto listing =
        Isolated::program({find_program("nft", kSystemPath), "list", "chains"}, kToolSeconds).finish();
    if (listing) result.chains = parse_chains(*listing);
  }
  if (is_installed("netplan") && !glob_paths("/etc/netplan/*.yaml").empty()) {
    result.network_files = "netplan";
  } else if (is_directory("/etc/NetworkManager/system-connections")) {
    result.network_files = "NetworkManager";
  }
  result.managed = survey_managed_ports(processes);
  result.neighbours = known_neighbours();
  const UndoRecord record = load_undo_record(undo_record_path()).value_or({});
  result.repairs = filtered(record.steps, [](const RepairStep& step) { return step.path.empty(); });
  result.repaired_with = record.hosts;
  result.has_undo_record = exists(undo_record_path());
  return result;
}

}  // namespace allclear
