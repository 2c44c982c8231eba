#include "node/survey/traffic.h"

#include <linux/tcp.h>
#include <netinet/in.h>

#include <cstddef>

#include "base/files.h"
#include "base/lists.h"
#include "base/socket_address.h"
#include "node/survey/nics.h"
#include "node/survey/pause_frames.h"
#include "node/survey/rdma.h"
#include "node/survey/routes.h"

namespace allclear {
namespace {

std::string exit_of(int socket, const SocketAddress& local, const SocketAddress& remote) {
  std::array<char, 32> device{};
  socklen_t size = device.size();
  if (getsockopt(socket, SOL_SOCKET, SO_BINDTODEVICE, device.data(), &size) == 0 && size > 0)
    return device.data();
  return remote.scope() != 0 ? interface_name(remote.scope()) : exit_toward(remote.ip(), local.ip());
}

struct OwnSockets {
  std::vector<Traffic> sent;
  Strings uncounted;  // The exits of those that keep no count, as under qemu-user.
};

OwnSockets ask_own_sockets() {
  std::map<std::string, int64_t> totals;
  Strings uncounted;
  for (const std::string& entry : list_directory("/proc/self/fd")) {
    const auto fd = static_cast<int>(parse_integer(entry).value_or(-1));
    const auto local = SocketAddress::local_end(fd);
    const auto remote = SocketAddress::remote_end(fd);
    tcp_info info{};
    socklen_t size = sizeof info;
    if (!local || !remote || getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) continue;
    if (size > offsetof(tcp_info, tcpi_bytes_acked)) {
      totals[exit_of(fd, *local, *remote)] += static_cast<int64_t>(info.tcpi_bytes_acked);
    } else {
      add_once(uncounted, exit_of(fd, *local, *remote));
    }
  }
  return {mapped(totals, [](const auto& total) { return Traffic{total.first, total.second}; }), uncounted};
}

// "  eth0: " is followed by eight figures of what it received, and then the bytes that it sent.
std::vector<Traffic> sent_by_ports() {
  std::vector<Traffic> ports;
  for (const std::string& line : lines(read_file("/proc/net/dev").value_or(""))) {
    const Strings fields = split(line, " :");
    if (fields.size() > 9 && parse_integer(fields[9]))
      ports.push_back({fields[0], *parse_integer(fields[9])});
  }
  return ports;
}

std::vector<Traffic> read_fault_counters(const std::string& root) {
  std::vector<Traffic> counters;
  const auto read = [&](const std::string& kind, const std::vector<const char*>& files) {
    for (const std::string& port : list_directory(root + kind)) {
      for (const char* file : files) {
        for (const std::string& path : glob_paths(glob_escape(root + kind + port) + file)) {
          counters.push_back({port + " " + base_name(path), read_integer(path).value_or(0)});
        }
      }
    }
  };
  read("/sys/class/net/", {"/carrier_changes", "/statistics/rx_errors", "/statistics/tx_errors"});
  read("/sys/class/infiniband/",
       {"/ports/1/counters/symbol_error", "/ports/1/counters/link_downed",
        "/ports/1/counters/port_rcv_errors", "/ports/1/hw_counters/packet_seq_err",
        "/ports/1/hw_counters/local_ack_timeout_err", "/ports/1/hw_counters/roce_adp_retrans",
        "/ports/1/hw_counters/retrans_pkts", "/ports/1/hw_counters/unresponsive_remote_events"});
  for (const std::string& path : glob_paths(glob_escape(root) + "/sys/class/infiniband/*/device/net/*")) {
    const std::string interface = base_name(path);
    if (const auto pauses = read_pause_frames(interface))
      counters.push_back({interface + " pause_frames", *pauses});
  }
  return counters;
}

std::vector<Traffic> growth(const std::vector<Traffic>& before, std::vector<Traffic> current) {
  for (Traffic& traffic : current) {
    const Traffic* earlier =
        first(before, [&](const Traffic& each) { return each.device == traffic.device; });
    if (earlier != nullptr) traffic.bytes = std::max<int64_t>(traffic.bytes - earlier->bytes, 0);
  }
  return current;
}

}  // namespace

FaultMeter::FaultMeter(std::string root) : root_(std::move(root)), before_(read_fault_counters(root_)) {}

std::vector<Traffic> FaultMeter::risen() const {
  return filtered(growth(before_, read_fault_counters(root_)),
                  [](const Traffic& counter) { return counter.bytes > 0; });
}

TrafficMeter::TrafficMeter()
    : tcp_before_(ask_own_sockets().sent),
      ports_before_(sent_by_ports()),
      rdma_before_(read_rdma_counters("")) {}

std::vector<Traffic> TrafficMeter::tcp_sent() const {
  const OwnSockets sockets = ask_own_sockets();
  if (sockets.uncounted.empty()) return growth(tcp_before_, sockets.sent);
  return filtered(growth(ports_before_, sent_by_ports()),
                  [&](const Traffic& port) { return has(sockets.uncounted, port.device); });
}

std::vector<Traffic> TrafficMeter::rdma_sent() const { return growth(rdma_before_, read_rdma_counters("")); }

}  // namespace allclear
