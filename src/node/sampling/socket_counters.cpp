#include "node/sampling/socket_counters.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/bytes.h"
#include "base/files.h"
#include "node/sampling/process_memory.h"
#include "node/survey/netlink.h"

namespace allclear {
namespace {

constexpr size_t kMaxSocketsOfRank = 64;
// Offsets in the kernel's tcp_info, of which glibc's is only the start.
constexpr size_t kBytesAcknowledged = 120;
constexpr size_t kBytesReceived = 128;
// Two timeouts in a row are at least 0.6 s of silence, which a lost packet alone doesn't cause.
constexpr unsigned kMinUnansweredTries = 2;

void add_socket(std::string_view message, SocketCounters& sockets) {
  if (message.size() < sizeof(inet_diag_msg)) return;
  const auto socket = field_at<inet_diag_msg>(message, 0);
  const auto address = [&](const void* bytes) {
    return IpAddress::from_bytes(
        {static_cast<const char*>(bytes), socket.idiag_family == AF_INET ? 4U : 16U});
  };
  const std::string bytes = netlink::Attributes(message.substr(sizeof socket)).bytes(INET_DIAG_INFO);
  const auto info = field_at<tcp_info>(bytes, 0);
  sockets[socket.idiag_inode] = {
      .local = address(socket.id.idiag_src),
      .local_port = ntohs(socket.id.idiag_sport),
      .remote = address(socket.id.idiag_dst),
      .remote_port = ntohs(socket.id.idiag_dport),
      .bytes = field_at<int64_t>(bytes, kBytesAcknowledged) + field_at<int64_t>(bytes, kBytesReceived),
      .seconds_since_sent = info.tcpi_last_data_sent * 1e-3,
      .seconds_since_received = info.tcpi_last_data_recv * 1e-3,
      // A peer that only doesn't read still answers the probes of its window.
      .unanswered = std::max<unsigned>(info.tcpi_retransmits, info.tcpi_probes) >= kMinUnansweredTries};
}

void dump_sockets(uint8_t family, SocketCounters& sockets) {
  const inet_diag_req_v2 request{.sdiag_family = family,
                                 .sdiag_protocol = IPPROTO_TCP,
                                 .idiag_ext = 1U << (INET_DIAG_INFO - 1U),
                                 .idiag_states = 1U << TCP_ESTABLISHED};
  const auto messages = netlink::list(NETLINK_INET_DIAG, SOCK_DIAG_BY_FAMILY, to_raw(request));
  if (!messages) return;
  for (const std::string& message : *messages) add_socket(message, sockets);
}

}  // namespace

SocketCounters read_socket_counters() {
  SocketCounters sockets;
  dump_sockets(AF_INET, sockets);
  dump_sockets(AF_INET6, sockets);
  return sockets;
}

std::vector<SocketLook> sockets_of(pid_t pid, const SocketCounters& before, const SocketCounters& later) {
  std::vector<SocketLook> sockets;
  const std::string descriptors = fmt::format("/proc/{}/fd/", pid);
  for (const std::string& fd : list_directory(descriptors)) {
    const Strings number = split(after(link_target(descriptors + fd), "socket:["), "]");
    const auto found =
        later.find(static_cast<uint64_t>(number.empty() ? -1 : parse_integer(number[0]).value_or(-1)));
    if (found == later.end()) continue;
    sockets.push_back(found->second);
    const auto earlier = before.find(found->first);
    if (earlier != before.end())
      sockets.back().bytes = std::max<int64_t>(sockets.back().bytes - earlier->second.bytes, 0);
  }
  std::ranges::stable_sort(sockets, {}, [](const SocketLook& socket) {
    return std::tuple(!socket.unanswered, -socket.bytes, socket.seconds_since_sent);
  });
  sockets.resize(std::min(sockets.size(), kMaxSocketsOfRank));
  return sockets;
}

}  // namespace allclear
