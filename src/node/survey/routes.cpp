#include "node/survey/routes.h"

#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include "base/lists.h"
#include "node/survey/netlink.h"
#include "node/survey/nics.h"

namespace allclear {
namespace {

// A router's full table would swamp the snapshot.
constexpr size_t kMaxRoutes = 20000;
// FRA_UID_RANGE, FRA_IP_PROTO, FRA_SPORT_RANGE and FRA_DPORT_RANGE stand as numbers, as old headers lack
// them.
constexpr std::array<int, 6> kOtherSelectors = {FRA_IIFNAME, FRA_FWMARK, 20, 22, 23, 24};

bool is_ip(int family) { return family == AF_INET || family == AF_INET6; }

std::optional<IpAddress> gateway_in(const netlink::Attributes& attributes) {
  if (attributes.has(RTA_GATEWAY)) return IpAddress::from_bytes(attributes.bytes(RTA_GATEWAY));
  // An IPv4 route with an IPv6 next hop, as in unnumbered BGP fabrics: the family comes first.
  const std::string via = attributes.bytes(RTA_VIA);
  if (via.size() > sizeof(sa_family_t)) return IpAddress::from_bytes(via.substr(sizeof(sa_family_t)));
  return std::nullopt;
}

void add_next_hops(Route route, std::string_view hops, std::vector<Route>& routes) {
  while (hops.size() >= sizeof(rtnexthop)) {
    const auto hop = from_raw<rtnexthop>(hops);
    if (hop.rtnh_len < sizeof hop || hop.rtnh_len > hops.size()) return;
    route.gateway = gateway_in(netlink::Attributes(hops.substr(sizeof hop, hop.rtnh_len - sizeof hop)));
    route.interface = interface_name(static_cast<unsigned>(hop.rtnh_ifindex));
    routes.push_back(route);
    hops.remove_prefix(hop.rtnh_len);
  }
}

// One for each next hop.
std::vector<Route> parse_route(const netlink::Message<rtmsg>& message, bool main_table) {
  const auto& [header, attributes] = message;
  const int64_t table = attributes.has(RTA_TABLE) ? attributes.number(RTA_TABLE) : header.rtm_table;
  if (!is_ip(header.rtm_family) || header.rtm_type != RTN_UNICAST) return {};
  if (table == RT_TABLE_LOCAL || (table == kMainTable) != main_table) return {};
  // The kernel also lists what it has learnt of single peers, such as a path's MTU. Nobody configured that.
  if ((header.rtm_flags & RTM_F_CLONED) != 0) return {};
  const IpAddress destination = attributes.has(RTA_DST) ? IpAddress::from_bytes(attributes.bytes(RTA_DST))
                                                        : IpAddress::any(header.rtm_family == AF_INET6);
  if (destination.needs_scope()) return {};
  const Route route{.destination = {destination, header.rtm_dst_len},
                    .gateway = gateway_in(attributes),
                    .interface = interface_name(attributes.number(RTA_OIF)),
                    .metric = attributes.number(RTA_PRIORITY),
                    .table = table};
  if (!attributes.has(RTA_MULTIPATH)) return {route};
  std::vector<Route> routes;
  add_next_hops(route, attributes.bytes(RTA_MULTIPATH), routes);
  return routes;
}

Result<std::vector<Route>> list_routes_of(bool main_table) {
  const auto payloads = netlink::list(NETLINK_ROUTE, RTM_GETROUTE, to_raw(rtmsg{}));
  if (!payloads) return payloads.error().within("listing the routes");
  return parse_routes(*payloads, main_table);
}

std::optional<RoutingRule> parse_rule(const netlink::Message<fib_rule_hdr>& message) {
  const auto& [header, attributes] = message;
  const bool selects_otherwise = header.dst_len > 0 || header.tos != 0 ||
                                 (header.flags & FIB_RULE_INVERT) != 0 ||
                                 any(kOtherSelectors, [&](int type) { return message.attributes.has(type); });
  if (!is_ip(header.family) || header.action != FR_ACT_TO_TBL || selects_otherwise) return std::nullopt;
  RoutingRule rule{.priority = attributes.number(FRA_PRIORITY),
                   .interface = attributes.text(FRA_OIFNAME),
                   .table = attributes.number(FRA_TABLE)};
  if (attributes.has(FRA_SRC))
    rule.from = Cidr{IpAddress::from_bytes(attributes.bytes(FRA_SRC)), header.src_len};
  if (!rule.from && rule.interface.empty()) return std::nullopt;
  return rule;
}

// Its interface is empty if the kernel wouldn't send such a packet.
Route ask_for_route(const IpAddress& destination, const std::optional<IpAddress>& source) {
  const auto bits = static_cast<unsigned char>(destination.bytes().size() * 8);
  rtmsg request{.rtm_family = static_cast<unsigned char>(destination.is_v6() ? AF_INET6 : AF_INET),
                .rtm_dst_len = bits};
  std::string attributes = netlink::attribute(RTA_DST, destination.bytes());
  if (source) {
    request.rtm_src_len = bits;
    attributes += netlink::attribute(RTA_SRC, source->bytes());
  }
  const auto answer = netlink::ask(RTM_GETROUTE, to_raw(request) + attributes);
  if (!answer) return {};
  const netlink::Message<rtmsg> message(*answer);
  return {.gateway = gateway_in(message.attributes),
          .interface = interface_name(message.attributes.number(RTA_OIF))};
}

}  // namespace

std::vector<Route> parse_routes(const Strings& payloads, bool main_table) {
  std::vector<Route> routes;
  for (const std::string& payload : payloads) {
    if (routes.size() >= kMaxRoutes) break;
    append(routes, parse_route(netlink::Message<rtmsg>(payload), main_table));
  }
  return routes;
}

Result<std::vector<Route>> list_routes() { return list_routes_of(true); }

void read_policy_routing(Facts& facts) {
  facts.policy_routes = list_routes_of(false).value_or({});
  for (const auto& message : netlink::dump<fib_rule_hdr>(RTM_GETRULE).value_or({})) {
    if (const auto rule = parse_rule(message)) facts.routing_rules.push_back(*rule);
  }
}

RouteLookup look_up_route(RouteLookup question) {
  const Route bound = ask_for_route(question.destination, question.source);
  question.exit = bound.interface;
  question.gateway = bound.gateway;
  question.unbound_exit = ask_for_route(question.destination, std::nullopt).interface;
  return question;
}

std::string exit_toward(const IpAddress& destination, const IpAddress& source) {
  return ask_for_route(destination, source).interface;
}

Result<std::vector<Neighbour>> list_neighbours() {
  const auto messages = netlink::dump<ndmsg>(RTM_GETNEIGH);
  if (!messages) return messages.error().within("listing the neighbours");
  std::vector<Neighbour> neighbours;
  for (const auto& [header, attributes] : *messages) {
    constexpr unsigned learnt = NUD_REACHABLE | NUD_STALE | NUD_DELAY | NUD_PROBE;
    if (!is_ip(header.ndm_family) || (header.ndm_state & learnt) == 0) continue;
    neighbours.push_back({.interface = interface_name(static_cast<unsigned>(header.ndm_ifindex)),
                          .address = IpAddress::from_bytes(attributes.bytes(NDA_DST)),
                          .mac = format_mac(attributes.bytes(NDA_LLADDR)),
                          .fresh = header.ndm_state == NUD_REACHABLE});
  }
  return neighbours;
}

}  // namespace allclear
