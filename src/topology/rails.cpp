#include "topology/rails.h"

#include <set>
#include <tuple>
#include <utility>

#include "base/lists.h"
#include "topology/shared_networks.h"

namespace allclear {
namespace {

// Tailscale and its like take their addresses from 100.64.0.0/10.
constexpr int kVpnPrefix = 10;

using Members = std::vector<Endpoint>;

// Two masks such as /24 and /16 make one subnet as long as all addresses lie in the narrower.
std::map<Cidr, Members> members_by_subnet(const Snapshot& snapshot, const Segment& segment, bool v6) {
  std::map<Cidr, Members> subnets;
  for (const Port& port : segment.ports) {
    for (const Cidr& address : snapshot.interface(port).job_addresses()) {
      if (address.ip.is_v6() != v6 || !address.ip.may_be_contacted()) continue;
      Members& members = subnets[address.subnet()];
      if (members.empty() || members.back().port != port) members.push_back({port, address.ip});
    }
  }
  for (auto& wide : subnets) {
    for (auto& narrow : subnets) {
      if (narrow.first.prefix <= wide.first.prefix || wide.second.empty() || narrow.second.empty()) continue;
      if (!all(wide.second, [&](const Endpoint& member) { return narrow.first.covers(member.address); }))
        continue;
      append(narrow.second, std::exchange(wide.second, {}));
    }
  }
  return subnets;
}

Members without_duplicates(const Members& members) {
  std::map<IpAddress, int> uses;
  for (const Endpoint& member : members) ++uses[member.address];
  return filtered(members, [&](const Endpoint& member) { return uses[member.address] == 1; });
}

// Where nodes have several ports in the subnet, the first rail gets the ports that their routes prefer.
std::vector<Members> one_port_per_node(const Snapshot& snapshot, Members members) {
  const auto is_routed_to = [&](const Endpoint& member) {
    const Route* route = snapshot.facts(member.port.node).route_to(member.address);
    return route != nullptr && route->interface == member.port.interface;
  };
  std::stable_sort(members.begin(), members.end(), [&](const Endpoint& a, const Endpoint& b) {
    return a.port.node != b.port.node ? a.port.node < b.port.node : is_routed_to(a) && !is_routed_to(b);
  });
  std::vector<Members> rails;
  for (size_t i = 0, nth = 0; i < members.size(); ++i) {
    nth = i > 0 && members[i].port.node == members[i - 1].port.node ? nth + 1 : 0;
    if (nth == rails.size()) rails.emplace_back();
    rails[nth].push_back(members[i]);
  }
  return filtered(rails, [](const Members& rail) { return rail.size() > 1; });
}

// Libraries that take the name of an interface use its first IPv4 address. That is harmless if those
// addresses share a subnet too.
std::vector<Port> shadowed_ports(const Snapshot& snapshot, const Members& members) {
  std::vector<Port> shadowed;
  if (members[0].address.is_v6()) return shadowed;
  const Cidr first_subnet = *snapshot.interface(members[0].port).ipv4();
  bool share_a_subnet = true;
  for (const Endpoint& member : members) {
    const IpAddress first_address = snapshot.interface(member.port).ipv4()->ip;
    share_a_subnet = share_a_subnet && first_subnet.covers(first_address);
    if (!subnet_of(snapshot, member).covers(first_address)) shadowed.push_back(member.port);
  }
  if (share_a_subnet) shadowed.clear();
  return shadowed;
}

std::vector<Rail> rails_within(const Snapshot& snapshot, const Segment& segment) {
  std::vector<Members> found;
  for (const bool v6 : {false, true}) {
    for (const auto& subnet : members_by_subnet(snapshot, segment, v6)) {
      append(found, one_port_per_node(snapshot, without_duplicates(subnet.second)));
    }
  }
  // Further addresses on the same ports add no bandwidth. The widest rail wins, then IPv4, then a chosen
  // address, then the first ones.
  const auto rank = [&](const Members& rail) {
    const bool comes_first = snapshot.interface(rail[0].port).job_addresses()[0].ip == rail[0].address;
    return std::tuple(-static_cast<ptrdiff_t>(rail.size()), rail[0].address.is_v6(),
                      rail[0].address.is_link_local(), !comes_first);
  };
  std::stable_sort(found.begin(), found.end(),
                   [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  std::vector<Rail> rails;
  std::set<Port> used;
  for (const Members& members : found) {
    if (all(members, [&](const Endpoint& member) { return used.contains(member.port); })) continue;
    for (const Endpoint& member : members) used.insert(member.port);
    rails.push_back({.members = members, .shadowed = shadowed_ports(snapshot, members)});
  }
  return rails;
}

// The address that ssh came in by. The controller's own machine has none, and takes the one that leads to
// `peer`.
std::optional<Endpoint> login_endpoint(const Snapshot& snapshot, NodeId node, const IpAddress& peer) {
  const Facts& facts = snapshot.facts(node);
  if (const auto& login = facts.identity.login_address;
      login && !login->is_loopback() && !login->needs_scope()) {
    if (const Interface* port = facts.interface_with(*login)) return Endpoint{{node, port->name}, *login};
  }
  const Route* route = facts.route_to(peer);
  const Interface* port = first(facts.interfaces, [&](const Interface& each) {
    // A VPN keeps its routes in a table of its own.
    return each.medium == Medium::tunnel && each.live() && each.ipv4() &&
           each.ipv4()->ip.masked(kVpnPrefix) == peer.masked(kVpnPrefix);
  });
  if (route != nullptr && (port == nullptr || route->destination.prefix > 0))
    port = facts.interface(route->interface);
  if (port == nullptr) return std::nullopt;
  for (const Cidr& address : port->job_addresses()) {
    if (address.ip.is_v6() == peer.is_v6()) return Endpoint{{node, port->name}, address.ip};
  }
  return std::nullopt;
}

}  // namespace

const Endpoint* Rail::on(NodeId node) const {
  const auto found =
      std::lower_bound(members.begin(), members.end(), node,
                       [](const Endpoint& member, NodeId id) { return member.port.node < id; });
  return found != members.end() && found->port.node == node ? &*found : nullptr;
}

bool Rail::has_port(const Port& port) const {
  const Endpoint* member = on(port.node);
  return member != nullptr && member->port == port;
}

std::vector<Port> Rail::ports() const {
  return mapped(members, [](const Endpoint& member) { return member.port; });
}

std::vector<const LinkTrial*> Rail::all_streams() const {
  std::vector<const LinkTrial*> both = streams;
  append(both, pair_streams);
  return both;
}

std::vector<Rail> find_direct_rails(const Snapshot& snapshot, const Cabling& cabling) {
  std::vector<Rail> rails;
  for (const Segment& segment : cabling.segments) append(rails, rails_within(snapshot, segment));
  std::multimap<Cidr, Port> dead_ports;
  for (const NodeId node : network_nodes(snapshot)) {
    for (const Interface& port : snapshot.facts(node).interfaces) {
      if (port.live() || port.kind == "bridge" || is_dummy(port)) continue;
      for (const Cidr& address : port.job_addresses())
        dead_ports.emplace(address.subnet(), Port{node, port.name});
    }
  }
  for (Rail& rail : rails) {
    const auto [begin, end] = dead_ports.equal_range(subnet_of(snapshot, rail.members[0]));
    for (auto entry = begin; entry != end; ++entry) {
      if (rail.on(entry->second.node) == nullptr) rail.absent.push_back(entry->second);
    }
  }
  return rails;
}

std::optional<Rail> find_login_rail(const Snapshot& snapshot) {
  const NodeIds nodes = network_nodes(snapshot);
  IpAddress peer = IpAddress::any(false);
  for (const NodeId node : nodes) {
    const auto& login = snapshot.facts(node).identity.login_address;
    if (login && !login->is_loopback() && !login->needs_scope()) peer = *login;
  }
  Rail rail{.routed = true, .guessed = true, .last_resort = true};
  for (const NodeId node : nodes) {
    const auto endpoint = login_endpoint(snapshot, node, peer);
    if (!endpoint || endpoint->address.is_v6() != peer.is_v6() || !endpoint->address.may_be_contacted())
      return std::nullopt;
    rail.members.push_back(*endpoint);
  }
  if (without_duplicates(rail.members).size() < nodes.size()) return std::nullopt;
  return rail;
}

std::vector<LinkTrial> ring_of_links(const std::vector<Endpoint>& members) {
  std::vector<LinkTrial> links;
  for (size_t i = 0; i < members.size(); ++i) {
    const Endpoint& next = members[(i + 1) % members.size()];
    if (next.port.node != members[i].port.node) links.push_back({.from = members[i], .to = next});
  }
  return links;
}

Cidr subnet_of(const Snapshot& snapshot, const Endpoint& endpoint) {
  const Cidr* own = first(snapshot.interface(endpoint.port).addresses,
                          [&](const Cidr& address) { return address.ip == endpoint.address; });
  return own != nullptr ? own->subnet() : Cidr{endpoint.address, 0};
}

}  // namespace allclear
