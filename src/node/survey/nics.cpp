#include "node/survey/nics.h"

#include <net/if.h>
#include <net/if_arp.h>
// After net/if.h, which it would otherwise collide with.
#include <linux/rtnetlink.h>

#include "base/files.h"
#include "base/lists.h"
#include "node/survey/netlink.h"
#include "node/survey/pci.h"

namespace allclear {
namespace {

constexpr uint16_t kMaxMtuAttribute = 51;         // IFLA_MAX_MTU, which the headers of a release lack.
constexpr uint16_t kLinkNamespaceAttribute = 37;  // IFLA_LINK_NETNSID, likewise.

constexpr std::array kStacked = {"vlan", "macvlan", "ipvlan", "macsec", "ipoib"};

// These look like Ethernet, but their frames ride on another network.
constexpr std::array kOverlays = {"tun", "vxlan", "geneve", "gretap", "ip6gretap", "erspan"};

Medium medium_of(unsigned type, const std::string& kind) {
  if (type == ARPHRD_LOOPBACK) return Medium::loopback;
  if (type == ARPHRD_INFINIBAND) return Medium::infiniband;
  return type == ARPHRD_ETHER && !has(kOverlays, kind) ? Medium::ethernet : Medium::tunnel;
}

// The link of a veth is its other end, and one in another namespace has no name here.
std::string lower_of(const netlink::Message<ifinfomsg>& link, const std::string& kind) {
  if (!has(kStacked, kind) || link.attributes.has(kLinkNamespaceAttribute)) return "";
  return interface_name(link.attributes.number(IFLA_LINK));
}

Interface parse_link(const netlink::Message<ifinfomsg>& link) {
  const std::string kind = netlink::Attributes(link.attributes.bytes(IFLA_LINKINFO)).text(IFLA_INFO_KIND);
  const auto most = static_cast<int>(link.attributes.number(kMaxMtuAttribute));
  return {.name = link.attributes.text(IFLA_IFNAME),
          .index = link.header.ifi_index,
          .medium = medium_of(link.header.ifi_type, kind),
          .kind = kind,
          .master = interface_name(link.attributes.number(IFLA_MASTER)),
          .mac = format_mac(link.attributes.bytes(IFLA_ADDRESS)),
          .up = (link.header.ifi_flags & IFF_UP) != 0,
          .carrier = (link.header.ifi_flags & IFF_RUNNING) != 0,
          .mtu = static_cast<int>(link.attributes.number(IFLA_MTU)),
          .max_mtu = most > 0 ? std::optional(most) : std::nullopt,
          .lower = lower_of(link, kind)};
}

std::string address_options(const netlink::Message<ifaddrmsg>& message) {
  std::string options;
  if (message.attributes.has(IFA_BROADCAST))
    options += " broadcast " + IpAddress::from_bytes(message.attributes.bytes(IFA_BROADCAST)).text();
  if (message.header.ifa_scope == RT_SCOPE_LINK) options += " scope link";
  if ((message.attributes.number(IFA_FLAGS) & IFA_F_NOPREFIXROUTE) != 0) options += " noprefixroute";
  const auto lease = from_raw<ifa_cacheinfo>(message.attributes.bytes(IFA_CACHEINFO));
  if ((message.header.ifa_flags & IFA_F_PERMANENT) == 0)
    options += " valid_lft " + std::to_string(lease.ifa_valid) + " preferred_lft " +
               std::to_string(lease.ifa_prefered);
  return options;
}

std::optional<Cidr> parse_address(const netlink::Message<ifaddrmsg>& message) {
  const ifaddrmsg& header = message.header;
  if (header.ifa_family != AF_INET && header.ifa_family != AF_INET6) return std::nullopt;
  constexpr unsigned unfit = IFA_F_TENTATIVE | IFA_F_DADFAILED | IFA_F_TEMPORARY;
  if (header.ifa_family == AF_INET6 && (header.ifa_flags & unfit) != 0) return std::nullopt;
  // On a point-to-point link, IFA_ADDRESS is the far end's.
  const int own = message.attributes.has(IFA_LOCAL) ? IFA_LOCAL : IFA_ADDRESS;
  return Cidr{IpAddress::from_bytes(message.attributes.bytes(own)), header.ifa_prefixlen};
}

}  // namespace

Result<std::vector<Interface>> list_interfaces() {
  const auto links = netlink::dump<ifinfomsg>(RTM_GETLINK);
  const auto addresses = netlink::dump<ifaddrmsg>(RTM_GETADDR);
  if (!links || !addresses)
    return (links ? addresses.error() : links.error()).within("listing the interfaces");
  auto interfaces = mapped(*links, parse_link);
  std::sort(interfaces.begin(), interfaces.end(),
            [](const auto& a, const auto& b) { return a.index < b.index; });
  for (const auto& message : *addresses) {
    const auto index = static_cast<int>(message.header.ifa_index);
    Interface* owner =
        first(interfaces, [&](const Interface& candidate) { return candidate.index == index; });
    if (const auto address = parse_address(message); address && owner != nullptr) {
      owner->addresses.push_back(*address);
      owner->address_options.push_back(address_options(message));
    }
  }
  return interfaces;
}

void read_nic_routing(const std::string& root, Interface& interface) {
  const auto setting = [&](const std::string& scope, const char* name) {
    return read_integer(root + "/proc/sys/net/ipv4/conf/" + scope + "/" + name);
  };
  if (const auto forwarding = setting(interface.name, "forwarding")) interface.forwards = *forwarding != 0;
  // The kernel takes the larger of the two.
  const auto in_force = [&](const char* name) -> std::optional<int> {
    const auto own = setting(interface.name, name);
    if (!own) return std::nullopt;
    return static_cast<int>(std::max(*own, setting("all", name).value_or(0)));
  };
  if (const auto filter = in_force("rp_filter")) interface.strict_reverse_path = *filter == 1;
  interface.arp_ignore = in_force("arp_ignore");
  interface.arp_announce = in_force("arp_announce");
}

void read_nic_hardware(const std::string& root, Interface& interface) {
  const std::string directory = root + "/sys/class/net/" + interface.name;
  // A sysfs that was mounted in another network namespace describes other devices.
  if (read_integer(directory + "/ifindex").value_or(-1) != interface.index) return;
  if (exists(directory + "/wireless") || exists(directory + "/phy80211")) interface.medium = Medium::wireless;
  const int64_t speed = read_integer(directory + "/speed").value_or(0);
  if (speed > 0 && speed < 100'000'000) interface.speed_mbps = static_cast<int>(speed);
  interface.pci = read_pci_device(directory + "/device");
}

std::string interface_name(unsigned index) {
  std::array<char, IF_NAMESIZE> name{};
  return index != 0 && if_indextoname(index, name.data()) != nullptr ? name.data() : "";
}

std::string format_mac(std::string_view bytes) {
  return join(mapped(bytes, [](const char& byte) { return to_hex({&byte, 1}); }), ":");
}

}  // namespace allclear
