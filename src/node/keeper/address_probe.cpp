#include "node/keeper/address_probe.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <netinet/if_ether.h>
#include <netpacket/packet.h>
#include <sys/ioctl.h>

#include <cstring>

#include "base/descriptor.h"
#include "base/lists.h"

namespace allclear {
namespace {

constexpr int kProbes = 3;
constexpr double kAnswerSeconds = 0.15;

// Its sender has no address, so that nobody learns a wrong one from it.
bool send_arp_probe(const Descriptor& socket, const std::string& port, const IpAddress& address) {
  ifreq hardware{};
  port.copy(hardware.ifr_name, IFNAMSIZ - 1);
  if (ioctl(socket.get(), SIOCGIFHWADDR, &hardware) != 0 || hardware.ifr_hwaddr.sa_family != ARPHRD_ETHER)
    return false;
  ether_arp probe{
      .ea_hdr = {htons(ARPHRD_ETHER), htons(ETH_P_IP), ETH_ALEN, sizeof(in_addr), htons(ARPOP_REQUEST)}};
  std::memcpy(probe.arp_sha, hardware.ifr_hwaddr.sa_data, ETH_ALEN);
  std::memcpy(probe.arp_tpa, address.bytes().data(), sizeof probe.arp_tpa);
  sockaddr_ll wire{.sll_family = AF_PACKET,
                   .sll_protocol = htons(ETH_P_ARP),
                   .sll_ifindex = static_cast<int>(if_nametoindex(port.c_str())),
                   .sll_halen = ETH_ALEN};
  std::memset(wire.sll_addr, 0xFF, ETH_ALEN);
  return sendto(socket.get(), &probe, sizeof probe, 0, reinterpret_cast<sockaddr*>(&wire), sizeof wire) > 0;
}

}  // namespace

std::optional<std::vector<IpAddress>> find_taken_addresses(const std::vector<RepairStep>& steps) {
  const Descriptor socket(::socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, htons(ETH_P_ARP)));
  if (!socket) return std::nullopt;
  const auto additions = filtered(steps, [](const RepairStep& step) {
    return step.added_address && !step.added_address->ip.is_v6() && step.added_address->ip.may_be_contacted();
  });
  std::vector<IpAddress> taken;
  for (int round = 0; round < kProbes; ++round) {
    for (const RepairStep& step : additions) {
      if (!send_arp_probe(socket, step.port, step.added_address->ip)) return std::nullopt;
    }
    for (const Deadline end = Deadline::in(kAnswerSeconds);
         !end.passed() && wait_readable(socket.get(), end);) {
      ether_arp heard{};
      if (recv(socket.get(), &heard, sizeof heard, 0) != sizeof heard) continue;
      const IpAddress sender =
          IpAddress::from_bytes({reinterpret_cast<char*>(heard.arp_spa), sizeof heard.arp_spa});
      if (any(additions, [&](const RepairStep& step) { return step.added_address->ip == sender; }))
        add_once(taken, sender);
    }
  }
  return taken;
}

}  // namespace allclear
