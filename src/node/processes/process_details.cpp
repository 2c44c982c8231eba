#include "node/processes/process_details.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "base/files.h"

namespace allclear {
namespace {

// The kernel's numbers for TCP's states, as its tables print them.
constexpr std::string_view kEstablished = "01";
constexpr std::string_view kSynSent = "02";
constexpr std::string_view kSynReceived = "03";
constexpr std::string_view kListen = "0A";

// "0100007F:0016": the address is printed as 32-bit numbers in the machine's byte order.
IpAddress address_in(std::string_view endpoint) {
  std::string bytes;
  for (size_t at = 0; at + 8 <= endpoint.find(':') && at + 8 <= endpoint.size(); at += 8) {
    const auto word = static_cast<uint32_t>(parse_integer(endpoint.substr(at, 8), 16).value_or(0));
    bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  return IpAddress::from_bytes(bytes);
}

int port_in(std::string_view endpoint) {
  return static_cast<int>(parse_integer(after(endpoint, ":"), 16).value_or(0));
}

// One that is still connecting counts as connected: its peer may yet answer.
TcpSocket::State state_named(const std::string& code) {
  if (code == kListen) return TcpSocket::State::listening;
  const bool is_connected = code == kEstablished || code == kSynSent || code == kSynReceived;
  return is_connected ? TcpSocket::State::connected : TcpSocket::State::closed;
}

}  // namespace

std::vector<TcpSocket> read_tcp_sockets(pid_t pid) {
  std::vector<TcpSocket> sockets;
  for (const char* file : {"tcp", "tcp6"}) {
    for (const std::string& line : lines(read_file(fmt::format("/proc/{}/net/{}", pid, file)).value_or(""))) {
      const Strings fields = words(line);
      if (fields.size() < 10 || !fields[0].ends_with(':')) continue;
      sockets.push_back({.state = state_named(fields[3]),
                         .local_port = port_in(fields[1]),
                         .remote = address_in(fields[2]),
                         .remote_port = port_in(fields[2]),
                         .local = address_in(fields[1]),
                         .established = fields[3] == kEstablished,
                         .half_open = fields[3] == kSynReceived,
                         .inode = fields[9]});
    }
  }
  return sockets;
}

TcpTable read_tcp_table(pid_t pid) {
  TcpTable table;
  for (const TcpSocket& socket : read_tcp_sockets(pid)) table[socket.inode] = socket;
  return table;
}

ProcessDetails read_details(const ProcessEntry& entry, std::map<std::string, TcpTable>& tables) {
  const std::string directory = fmt::format("/proc/{}/", entry.pid);
  ProcessDetails details{.entry = entry,
                         .arguments = zero_separated(read_file(directory + "cmdline").value_or(""))};
  // The directory's owner is root for a process that has made itself undumpable, so status is asked.
  const std::string status = read_file(directory + "status").value_or("");
  const Strings uids = words(status_field(status, "Uid"));
  details.uid = static_cast<uid_t>(parse_integer(uids.empty() ? "" : uids[0]).value_or(0));
  const std::string ignored_signals = status_field(status, "SigIgn");
  details.ignores_hangup = (std::strtoull(ignored_signals.c_str(), nullptr, 16) & 1U << (SIGHUP - 1U)) != 0;
  const std::string executable = link_target(directory + "exe");
  details.executable =
      executable.empty() ? entry.name : base_name(executable.substr(0, executable.rfind(" (deleted)")));

  const auto environment = read_file(directory + "environ");
  details.readable = static_cast<bool>(environment);
  if (!details.readable) return details;
  details.environment = parse_environment(zero_separated(*environment));
  details.pid_namespace = link_target(directory + "ns/pid");
  details.network_namespace = link_target(directory + "ns/net");
  if (!tables.contains(details.network_namespace))
    tables[details.network_namespace] = read_tcp_table(entry.pid);
  const TcpTable& table = tables[details.network_namespace];
  for (const std::string& fd : list_directory(directory + "fd")) {
    const std::string target = link_target(directory + "fd/" + fd);
    details.open_files[static_cast<int>(parse_integer(fd).value_or(-1))] = target;
    const std::string_view inode = after(target, "socket:[");
    const auto socket = table.find(std::string(inode.substr(0, inode.find(']'))));
    if (socket != table.end()) details.sockets.push_back(socket->second);
  }
  return details;
}

std::vector<Region> read_regions(pid_t pid) {
  std::vector<Region> regions;
  // "start-end rwxp offset device inode path"
  for (const std::string& line : lines(read_file(fmt::format("/proc/{}/maps", pid)).value_or(""))) {
    const std::string_view permissions = after(line, " ").substr(0, 4);
    if (permissions.size() < 4) continue;
    const size_t path = line.find_first_of("/[");
    regions.push_back({.start = std::strtoull(line.c_str(), nullptr, 16),
                       .end = std::strtoull(line.c_str() + line.find('-') + 1, nullptr, 16),
                       .writable = permissions[1] == 'w',
                       .shared = permissions[3] == 's',
                       .path = path == std::string::npos ? "" : line.substr(path)});
  }
  return regions;
}

Strings zero_separated(std::string_view text) { return split(text, std::string_view("\0", 1)); }

std::string status_field(std::string_view status, std::string_view key) {
  const std::string_view rest = after(status, fmt::format("\n{}:", key));
  return std::string(trim(rest.substr(0, rest.find('\n'))));
}

double ticks_to_seconds(int64_t ticks) {
  return static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

double seconds_since_start(const ProcessEntry& entry) {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return std::max(static_cast<double>(uptime.tv_sec) + static_cast<double>(uptime.tv_nsec) * 1e-9 -
                      ticks_to_seconds(entry.start_ticks),
                  0.0);
}

}  // namespace allclear
