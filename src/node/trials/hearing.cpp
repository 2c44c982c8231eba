#include "node/trials/hearing.h"

#include <net/if.h>
#include <netinet/in.h>

#include <cstring>

#include "base/files.h"
#include "base/lists.h"
#include "base/poll_set.h"
#include "base/socket_address.h"
#include "model/tasks.h"
#include "node/survey/nics.h"
#include "node/survey/routes.h"
#include "node/trials/connects.h"
#include "node/trials/sockets.h"

namespace allclear {
namespace {

constexpr int kRepeats = 3;
constexpr int kMaxDatagramsPerTurn = 4096;

struct Ancillary {
  alignas(cmsghdr) std::array<char, 128> bytes{};
};

// Closed if the node lacks that family.
Descriptor open_listener(bool v6) {
  Descriptor listener = open_socket_at({IpAddress::any(v6), 0}, SOCK_DGRAM);
  set_option(listener.get(), v6 ? IPPROTO_IPV6 : IPPROTO_IP, v6 ? IPV6_RECVPKTINFO : IP_PKTINFO, 1);
  return listener;
}

template <typename Info>
void attach(msghdr& message, int level, int type, const Info& info) {
  message.msg_controllen = CMSG_SPACE(sizeof info);
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  *header = {.cmsg_len = CMSG_LEN(sizeof info), .cmsg_level = level, .cmsg_type = type};
  std::memcpy(CMSG_DATA(header), &info, sizeof info);
}

// Each has a socket of its own, as datagrams that wait for an unanswered ARP would fill a shared one.
void send_probe(const OutgoingProbe& probe, const std::string& token) {
  const unsigned index = if_nametoindex(probe.interface.c_str());
  if (index == 0 || !probe.address.may_be_contacted()) return;
  const bool v6 = probe.address.is_v6();
  const Descriptor sender = open_socket(v6 ? AF_INET6 : AF_INET, SOCK_DGRAM);
  // No router may carry it, not even one that answers ARP for others.
  set_option(sender.get(), v6 ? IPPROTO_IPV6 : IPPROTO_IP, v6 ? IPV6_UNICAST_HOPS : IP_TTL, 1);
  const SocketAddress target(probe.address, probe.port, index);
  std::string text = token + std::to_string(probe.id);
  iovec data{text.data(), text.size()};
  Ancillary ancillary;
  msghdr message{.msg_name = const_cast<sockaddr*>(target.get()),
                 .msg_namelen = target.size(),
                 .msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = ancillary.bytes.data()};
  if (v6) {
    attach(message, IPPROTO_IPV6, IPV6_PKTINFO, in6_pktinfo{.ipi6_ifindex = index});
  } else {
    attach(message, IPPROTO_IP, IP_PKTINFO, in_pktinfo{.ipi_ifindex = static_cast<int>(index)});
  }
  sendmsg(sender.get(), &message, MSG_DONTROUTE);
}

unsigned arrival_index(msghdr& message) {
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header == nullptr) return 0;
  if (header->cmsg_level == IPPROTO_IPV6) {
    in6_pktinfo info{};
    std::memcpy(&info, CMSG_DATA(header), sizeof info);
    return info.ipi6_ifindex;
  }
  in_pktinfo info{};
  std::memcpy(&info, CMSG_DATA(header), sizeof info);
  return static_cast<unsigned>(info.ipi_ifindex);
}

void receive_probes(const Descriptor& listener, const std::string& token, std::map<int, std::string>& heard) {
  for (int count = 0; count < kMaxDatagramsPerTurn; ++count) {
    std::array<char, 128> buffer{};
    iovec data{buffer.data(), buffer.size()};
    Ancillary ancillary;
    msghdr message{.msg_iov = &data,
                   .msg_iovlen = 1,
                   .msg_control = ancillary.bytes.data(),
                   .msg_controllen = sizeof ancillary};
    const ssize_t length = recvmsg(listener.get(), &message, 0);
    if (length < 0) return;
    const std::string_view text(buffer.data(), static_cast<size_t>(length));
    const auto id = text.starts_with(token) ? parse_integer(text.substr(token.size())) : std::nullopt;
    if (id) heard.emplace(static_cast<int>(*id), interface_name(arrival_index(message)));
  }
}

// A port without an IPv4 address borrows another port's for its ARP request, and hosts that hear it then send
// that address's traffic here. That is harmless only where the port already answers for it, and lets it in.
bool is_safe(const OutgoingProbe& probe, const std::vector<Interface>& interfaces) {
  const Interface* port =
      first(interfaces, [&](const Interface& each) { return each.name == probe.interface; });
  if (probe.address.is_v6() || (port != nullptr && port->ipv4())) return true;
  return all(Strings{"all", probe.interface}, [](const std::string& scope) {
    return all(std::array{"rp_filter", "arp_ignore", "arp_filter"}, [&](const char* setting) {
      return read_integer(fmt::format("/proc/sys/net/ipv4/conf/{}/{}", scope, setting)).value_or(1) == 0;
    });
  });
}

// A packet filter drops our datagrams, but lets the peer answer ARP and neighbour discovery.
std::vector<NeighbourAnswer> neighbour_answers(const std::vector<OutgoingProbe>& probes) {
  std::vector<NeighbourAnswer> answers;
  if (probes.empty()) return answers;
  for (const Neighbour& neighbour : list_neighbours().value_or({})) {
    for (const OutgoingProbe& probe : probes) {
      if (probe.address != neighbour.address || probe.interface != neighbour.interface) continue;
      answers.push_back({.id = probe.id, .mac = neighbour.mac, .fresh = neighbour.fresh});
    }
  }
  return answers;
}

HearingReport take_step(const HearingStep& step, const std::array<Descriptor, 2>& listeners) {
  const auto interfaces = list_interfaces().value_or({});
  const auto probes =
      filtered(step.probes, [&](const OutgoingProbe& probe) { return is_safe(probe, interfaces); });
  std::map<int, std::string> heard;
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    for (const OutgoingProbe& probe : probes) send_probe(probe, step.token);
    const Deadline next = Deadline::in(step.wait_seconds / kRepeats);
    do {
      PollSet set;
      for (const Descriptor& listener : listeners) {
        set.on_readable(listener.get(), [&] { receive_probes(listener, step.token, heard); });
      }
      set.wait(next);
    } while (!next.passed());
  }
  return {.arrivals = mapped(heard,
                             [](const auto& entry) {
                               return Arrival{entry.first, entry.second};
                             }),
          .answers = neighbour_answers(probes)};
}

void accept_until_next_step(const Acceptor& acceptor, const Control& control) {
  for (bool asked = false; !asked;) {
    PollSet set;
    acceptor.watch(set);
    set.on_readable(control.fd(), [&] { asked = true; });
    set.wait(Deadline::never());
  }
}

}  // namespace

Status run_hearing_task(Control& control) {
  const std::array<Descriptor, 2> listeners = {open_listener(false), open_listener(true)};
  Status status = control.send(Listening{.port = port_of(listeners[0]), .port_v6 = port_of(listeners[1])});
  Acceptor acceptor;
  while (status) {
    accept_until_next_step(acceptor, control);
    const auto step = control.receive<HearingStep>();
    if (!step) return step.error();
    HearingReport report = take_step(*step, listeners);
    report.lookups = mapped(step->lookups, look_up_route);
    if (step->accept_connections) report.accepting = acceptor.open();
    report.unconnected = try_connects(step->connects, acceptor);
    status = control.send(report);
  }
  return status;
}

}  // namespace allclear
