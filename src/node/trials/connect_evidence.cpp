#include "node/trials/connect_evidence.h"

#include <net/if.h>
#include <netinet/in.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <ctime>

// After ctime, which it needs.
#include <linux/errqueue.h>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/socket_address.h"
#include "node/processes/process_details.h"
#include "node/survey/routes.h"
#include "node/trials/sockets.h"

namespace allclear {
namespace {

constexpr double kLoginSeconds = 1;
constexpr double kOwnResetSeconds = 0.2;
constexpr int kResetAttempts = 24;

// It rises when the kernel's own filter drops a segment that TCP sends again, such as a SYN.
int64_t refused_retransmissions() {
  const Strings rows = lines(read_file("/proc/net/netstat").value_or(""));
  if (rows.size() < 2) return 0;
  const Strings names = words(rows[0]);
  const Strings values = words(rows[1]);
  const auto column =
      static_cast<size_t>(std::find(names.begin(), names.end(), "TCPRetransFail") - names.begin());
  return column < values.size() ? parse_integer(values[column]).value_or(0) : 0;
}

// Who sent the ICMP error that ended the attempt. Linux tells from 5.7 on.
std::optional<IpAddress> rejecter(int socket) {
  alignas(cmsghdr) std::array<char, 512> ancillary{};
  msghdr message{.msg_control = ancillary.data(), .msg_controllen = ancillary.size()};
  if (recvmsg(socket, &message, MSG_ERRQUEUE | MSG_DONTWAIT) < 0 || CMSG_FIRSTHDR(&message) == nullptr)
    return std::nullopt;
  const auto* error = reinterpret_cast<const sock_extended_err*>(CMSG_DATA(CMSG_FIRSTHDR(&message)));
  // A host that ARP can't find is reported by the own kernel too, and is no rejection.
  constexpr int host_unreachable = 1;
  if (error->ee_origin != SO_EE_ORIGIN_ICMP || error->ee_code == host_unreachable) return std::nullopt;
  const auto offender = SocketAddress::from(reinterpret_cast<const sockaddr*>(error + 1));
  return offender ? std::optional(offender->ip()) : std::nullopt;
}

Descriptor socket_at(const IpAddress& address, const std::string& interface) {
  return open_socket_at({address, 0, if_nametoindex(interface.c_str())}, SOCK_STREAM);
}

// The errno that a connection to the peer ends with, or 0.
int try_port(const Descriptor& trial, const StreamRequest& request, int port, double seconds) {
  const SocketAddress peer(request.peer, port, if_nametoindex(request.interface.c_str()));
  return connect_within(trial.get(), peer, seconds);
}

bool login_answers(const StreamRequest& request) {
  return request.peer_login_port != 0 && try_port(socket_at(request.address, request.interface), request,
                                                  request.peer_login_port, kLoginSeconds) == 0;
}

int64_t loopback_packets() {
  const std::string table = read_file("/proc/net/dev").value_or("");
  const Strings figures = words(after(table, " lo:").substr(0, 64));
  return figures.size() > 1 ? parse_integer(figures[1]).value_or(0) : 0;
}

// The own filter's reset bears the peer's address, but it arrives over loopback: one packet for each attempt.
// Other programs may add to that, though hardly so that it fits every time.
bool reset_by_own_filter(const StreamRequest& request) {
  if (socket_at(request.peer, request.interface)) return false;  // The address is ours too.
  int exact = 0;
  for (int attempt = 0; attempt < kResetAttempts; ++attempt) {
    const Descriptor trial = socket_at(request.address, request.interface);
    const int64_t before = loopback_packets();
    if (try_port(trial, request, request.peer_port, kOwnResetSeconds) != ECONNREFUSED) return false;
    const int64_t arrived = loopback_packets() - before;
    if (arrived == 0) return false;
    exact += arrived == 1 ? 1 : 0;
  }
  return exact >= kResetAttempts / 4;
}

}  // namespace

ConnectWatch::ConnectWatch(int socket) : socket_(socket), refused_before_(refused_retransmissions()) {
  set_option(socket, IPPROTO_IP, IP_RECVERR, 1);
}

FailedConnect ConnectWatch::explain(const StreamRequest& request) const {
  FailedConnect result{.held_back = refused_retransmissions() > refused_before_ ||
                                    rejecter(socket_) == request.address || reset_by_own_filter(request)};
  result.login_answers = login_answers(request);
  for (const Neighbour& neighbour : list_neighbours().value_or({})) {
    if (neighbour.address == request.peer && neighbour.interface == request.interface)
      result.neighbour = neighbour.mac;
  }
  return result;
}

bool is_half_open(int port) {
  return any(read_tcp_sockets(getpid()),
             [&](const TcpSocket& each) { return each.half_open && each.local_port == port; });
}

}  // namespace allclear
