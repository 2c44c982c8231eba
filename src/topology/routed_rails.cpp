#include "topology/routed_rails.h"

#include <set>
#include <tuple>

#include "base/lists.h"
#include "topology/shared_networks.h"

namespace allclear {
namespace {

// Point-to-point subnets are handed out in a row, so a longer common prefix says nothing about the rail.
constexpr int kMaxTellingPrefixV4 = 24;
constexpr int kMaxTellingPrefixV6 = 60;
constexpr int kMinTellingPrefix = 8;

using Ends = std::vector<Endpoint>;

bool could_be_routed(const Interface& port) {
  if (port.medium == Medium::loopback || port.medium == Medium::tunnel || !port.master.empty()) return false;
  // A bridge or a dummy without a link has no cable to miss.
  return port.live() || (port.kind != "bridge" && !is_dummy(port));
}

// Its first IPv4 address; else its first of IPv6.
std::optional<IpAddress> routable_address(const Interface& port) {
  const auto addresses = filtered(port.addresses, [](const Cidr& address) {
    return !address.ip.is_link_local() && address.ip.may_be_contacted();
  });
  if (addresses.empty()) return std::nullopt;
  const Cidr* v4 = first(addresses, [](const Cidr& address) { return !address.ip.is_v6(); });
  return v4 != nullptr ? v4->ip : addresses[0].ip;
}

// By node, and there by name: the ports that may belong to a routed rail, with or without a link.
std::map<NodeId, Ends> open_ends(const Snapshot& snapshot, const std::vector<Rail>& direct) {
  const NodeIds nodes = network_nodes(snapshot);
  const auto whole = filtered(mapped(direct, [](const Rail& rail) { return &rail; }), [&](const Rail* rail) {
    return rail->members.size() + rail->absent.size() >= nodes.size();
  });
  std::map<NodeId, Ends> ends;
  std::map<IpAddress, int> uses;
  for (const NodeId node : nodes) {
    for (const Interface& interface : snapshot.facts(node).interfaces) {
      const Port port{node, interface.name};
      if (!could_be_routed(interface)) continue;
      if (any(whole, [&](const Rail* rail) { return rail->has_port(port) || has(rail->absent, port); }))
        continue;
      const auto address = routable_address(interface);
      if (!address) continue;
      ends[node].push_back({port, *address});
      ++uses[*address];
    }
  }
  for (auto& entry : ends) {
    std::erase_if(entry.second, [&](const Endpoint& end) { return uses[end.address] > 1; });
    std::sort(entry.second.begin(), entry.second.end());
  }
  std::erase_if(ends, [](const auto& entry) { return entry.second.empty(); });
  return ends;
}

// The node with the most such ports, guests' bridges aside.
NodeId reference_node(const Snapshot& snapshot, const std::map<NodeId, Ends>& ends) {
  const auto count = [&](const auto& entry) {
    const auto leads_out = [&](const Endpoint& end) {
      const Interface& port = snapshot.interface(end.port);
      return port.kind != "bridge" || !lower_devices(snapshot.facts(entry.first), port).empty();
    };
    return std::count_if(entry.second.begin(), entry.second.end(), leads_out);
  };
  return std::max_element(ends.begin(), ends.end(),
                          [&](const auto& a, const auto& b) { return count(a) < count(b); })
      ->first;
}

// The reference node asks its kernel about this one. It is the last, as the next may share its rack.
NodeId deputy_node(const std::map<NodeId, Ends>& ends, NodeId reference) {
  return ends.rbegin()->first != reference ? ends.rbegin()->first : ends.begin()->first;
}

int common_prefix(const IpAddress& a, const IpAddress& b) {
  int prefix = a.is_v6() ? kMaxTellingPrefixV6 : kMaxTellingPrefixV4;
  while (prefix > 0 && a.masked(prefix) != b.masked(prefix)) --prefix;
  return prefix;
}

// What a node's kernel does with a packet from one of its ends to one of another node.
struct Path {
  bool leads = false;        // It leaves by a port that may be of a routed rail.
  bool own_exit = false;     // By that end's own.
  bool unbound = false;      // It leads also from a socket that isn't bound to the address.
  bool own_unbound = false;  // And then by that end's own port too.
  bool by_default_route = false;
  std::optional<IpAddress> gateway;
};

class RailMatcher {
 public:
  RailMatcher(const Snapshot& snapshot, std::map<NodeId, Ends> ends)
      : snapshot_(snapshot), ends_(std::move(ends)), reference_(reference_node(snapshot, ends_)) {
    for (const ProbeRound& round : snapshot.probe_rounds) {
      for (const RouteLookup& lookup : round.lookups) answers_[{lookup.source, lookup.destination}] = &lookup;
    }
    for (const auto& entry : ends_) {
      for (const Endpoint& end : entry.second) node_addresses_.insert(end.address);
    }
  }

  [[nodiscard]] std::vector<Rail> rails() const {
    std::vector<Ends> columns = mapped(ends_.at(reference_), [](const Endpoint& end) { return Ends{end}; });
    for (const auto& entry : ends_) {
      if (entry.first != reference_) match(entry.second, columns);
    }
    std::vector<Rail> found;
    for (const Ends& column : columns) {
      if (auto rail = rail_of(column)) found.push_back(std::move(*rail));
    }
    return found;
  }

 private:
  [[nodiscard]] RouteLookup answer(const Endpoint& from, const Endpoint& to) const {
    if (const auto found = answers_.find({from.address, to.address}); found != answers_.end())
      return *found->second;
    const Route* route = snapshot_.facts(from.port.node).route_to(to.address);
    if (route == nullptr) return {};
    return {.exit = route->interface, .gateway = route->gateway, .unbound_exit = route->interface};
  }

  // A multipath route or a ring may take a sibling port. So does an address that has no wire of its own.
  [[nodiscard]] bool is_fit_exit(const Endpoint& from, const std::string& exit) const {
    if (exit == from.port.interface) return true;
    const Facts& facts = snapshot_.facts(from.port.node);
    const Interface& own = snapshot_.interface(from.port);
    const Interface* port = facts.interface(exit);
    if (port == nullptr || own.kind == "bridge" || holds_default_route(facts, own.name)) return false;
    if (is_dummy(own)) return port->medium != Medium::tunnel && !holds_default_route(facts, exit);
    return any(ends_.at(from.port.node), [&](const Endpoint& end) { return end.port.interface == exit; }) &&
           !holds_default_route(facts, exit);
  }

  // In no table does a narrower route lead there.
  [[nodiscard]] bool has_only_default_route(const Endpoint& from, const Endpoint& to) const {
    const Facts& facts = snapshot_.facts(from.port.node);
    const auto is_narrower = [&](const Route& route) {
      return route.destination.prefix > 0 && route.destination.covers(to.address);
    };
    return !any(facts.routes, is_narrower) && !any(facts.policy_routes, is_narrower);
  }

  [[nodiscard]] Path path(const Endpoint& from, const Endpoint& to) const {
    if (!snapshot_.interface(from.port).live()) return {};
    const RouteLookup lookup = answer(from, to);
    if (!is_fit_exit(from, lookup.exit)) return {};
    return {.leads = true,
            .own_exit = lookup.exit == from.port.interface,
            .unbound = is_fit_exit(from, lookup.unbound_exit),
            .own_unbound = lookup.unbound_exit == from.port.interface,
            .by_default_route = has_only_default_route(from, to),
            .gateway = lookup.gateway};
  }

  // 0 unless the two addresses lie in a block that holds no other port of the node.
  static int telling_prefix(const Endpoint& own, const Endpoint& theirs, const Ends& siblings) {
    const Cidr block{own.address, common_prefix(own.address, theirs.address)};
    const bool alone =
        !any(siblings, [&](const Endpoint& each) { return each != own && block.covers(each.address); });
    return alone && block.prefix >= kMinTellingPrefix ? block.prefix : 0;
  }

  // Gives each of a node's ends to one rail, the surest first. A port that has lost its link or its route is
  // still known by its address or its name.
  void match(const Ends& own, std::vector<Ends>& columns) const {
    struct Pairing {
      std::tuple<bool, bool, bool, int, bool, bool> likeness;
      size_t end;
      size_t column;
    };
    std::vector<Pairing> pairings;
    for (size_t end = 0; end < own.size(); ++end) {
      const Interface& port = snapshot_.interface(own[end].port);
      for (size_t column = 0; column < columns.size(); ++column) {
        const Endpoint& theirs = columns[column][0];
        if (own[end].address.is_v6() != theirs.address.is_v6()) continue;
        if (is_dummy(port) != is_dummy(snapshot_.interface(theirs.port))) continue;
        const Path way = path(own[end], theirs);
        const bool same_use = holds_default_route(snapshot_.facts(own[end].port.node), port.name) ==
                              holds_default_route(snapshot_.facts(reference_), theirs.port.interface);
        const bool has_own_route = way.own_unbound && !way.by_default_route;
        const int prefix = telling_prefix(own[end], theirs, own);
        const bool same_name = port.name == theirs.port.interface;
        const bool resembles = same_use && (same_name || (prefix > 0 && port.kind != "bridge"));
        if (!(way.leads && (same_use || has_own_route)) && !resembles) continue;
        const bool single_path = has_own_route && !is_multipath(own[end], theirs);
        pairings.push_back(
            {{single_path, same_use, prefix > 0, prefix, same_name, way.own_exit}, end, column});
      }
    }
    std::stable_sort(pairings.begin(), pairings.end(),
                     [](const Pairing& a, const Pairing& b) { return a.likeness > b.likeness; });
    std::set<size_t> placed;
    std::set<size_t> filled;
    for (const Pairing& pairing : pairings) {
      if (placed.contains(pairing.end) || filled.contains(pairing.column)) continue;
      placed.insert(pairing.end);
      filled.insert(pairing.column);
      columns[pairing.column].push_back(own[pairing.end]);
    }
  }

  // One route that covers several rails, or has several next hops, doesn't say which rail a port is on.
  [[nodiscard]] bool is_multipath(const Endpoint& from, const Endpoint& to) const {
    const Route* route = snapshot_.facts(from.port.node).route_to(to.address);
    return route != nullptr && any(ends_.at(reference_), [&](const Endpoint& other) {
             return other != to && route->destination.covers(other.address);
           });
  }

  // `column` starts with the reference node's end. It is a rail if a node has a route just for it, or half of
  // them have any.
  [[nodiscard]] std::optional<Rail> rail_of(const Ends& column) const {
    if (column.size() < 2) return std::nullopt;
    Rail rail{.routed = true};
    std::vector<Path> paths;
    for (const Endpoint& end : column) {
      if (!snapshot_.interface(end.port).live()) {
        rail.absent.push_back(end.port);
        continue;
      }
      rail.members.push_back(end);
      const Path way = path(end, end == column[0] ? deputy_in(column) : column[0]);
      if (way.leads) paths.push_back(way);
    }
    const bool has_router = any(paths, [](const Path& way) { return way.gateway.has_value(); });
    const bool has_own_route =
        any(paths, [](const Path& way) { return way.gateway && way.own_exit && !way.by_default_route; });
    if (!has_router || (!has_own_route && paths.size() * 2 < rail.members.size())) return std::nullopt;
    std::sort(rail.members.begin(), rail.members.end());
    rail.through_nodes =
        any(paths, [&](const Path& way) { return way.gateway && node_addresses_.contains(*way.gateway); });
    rail.needs_source = any(paths, [](const Path& way) { return !way.unbound; });
    // A table for the port shows intent, even if it holds only a default route.
    rail.guessed = !has_own_route && !rail.needs_source &&
                   all(paths, [](const Path& way) { return way.by_default_route || !way.gateway; });
    add_unaddressed(column[0].port.interface, rail);
    return rail;
  }

  [[nodiscard]] const Endpoint& deputy_in(const Ends& column) const {
    const NodeId deputy = deputy_node(ends_, reference_);
    const Endpoint* found = first(column, [&](const Endpoint& end) { return end.port.node == deputy; });
    return found != nullptr ? *found : column.back();
  }

  // For each node that the rail lacks: its port of that name, or else a live one, if that has no address.
  void add_unaddressed(const std::string& name, Rail& rail) const {
    for (const NodeId node : network_nodes(snapshot_)) {
      if (rail.on(node) != nullptr || any(rail.absent, [&](const Port& port) { return port.node == node; }))
        continue;
      const Facts& facts = snapshot_.facts(node);
      std::vector<const Interface*> ports = candidate_ports(facts);
      if (const Interface* namesake = facts.interface(name)) ports.insert(ports.begin(), namesake);
      const auto* found = first(ports, [](const Interface* port) {
        return port->master.empty() && port->kind != "bridge" && !routable_address(*port);
      });
      if (found != nullptr) rail.absent.push_back({node, (*found)->name});
    }
  }

  const Snapshot& snapshot_;
  std::map<NodeId, Ends> ends_;
  NodeId reference_;
  std::map<std::pair<IpAddress, IpAddress>, const RouteLookup*> answers_;
  std::set<IpAddress> node_addresses_;
};

}  // namespace

std::vector<RouteLookup> route_questions(const Snapshot& snapshot, const std::vector<Rail>& direct) {
  const auto ends = open_ends(snapshot, direct);
  std::vector<RouteLookup> questions;
  if (ends.size() < 2) return questions;
  const NodeId reference = reference_node(snapshot, ends);
  for (const auto& [node, own] : ends) {
    for (const Endpoint& to : ends.at(node == reference ? deputy_node(ends, reference) : reference)) {
      for (const Endpoint& from : own) {
        if (from.address.is_v6() == to.address.is_v6() && snapshot.interface(from.port).live())
          questions.push_back({.from = from.port, .source = from.address, .destination = to.address});
      }
    }
  }
  return questions;
}

std::vector<Rail> find_routed_rails(const Snapshot& snapshot, const std::vector<Rail>& direct) {
  auto ends = open_ends(snapshot, direct);
  if (ends.size() < 2) return {};
  std::vector<Rail> rails = RailMatcher(snapshot, std::move(ends)).rails();
  // An address on a dummy rides on the ports, and adds nothing where theirs are routed too.
  const auto is_on_dummies = [&](const Rail& rail) {
    return is_dummy(snapshot.interface(rail.members[0].port));
  };
  if (any(rails, [&](const Rail& rail) { return !rail.guessed && !is_on_dummies(rail); }))
    std::erase_if(rails, is_on_dummies);
  return rails;
}

}  // namespace allclear
