#include "support/model_network.h"

#include "base/lists.h"

namespace allclear {
namespace {

constexpr double kUsualRate = 8e9;
constexpr int kJumboFrame = 9216;

const Route* best_in(const std::vector<Route>& routes, int64_t table, const IpAddress& destination) {
  const Route* best = nullptr;
  for (const Route& route : routes) {
    if (route.table != table || !route.destination.covers(destination)) continue;
    const bool longer = best == nullptr || route.destination.prefix > best->destination.prefix;
    if (longer || (route.destination.prefix == best->destination.prefix && route.metric < best->metric))
      best = &route;
  }
  return best;
}

template <typename Value>
Value value_or(const std::map<Port, Value>& values, const Port& port, Value usual) {
  const auto found = values.find(port);
  return found != values.end() ? found->second : usual;
}

}  // namespace

std::string ModelNetwork::wire_of(const Port& port) const { return value_or(wires, port, std::string()); }

const Route* ModelNetwork::route(const Facts& facts, const std::optional<IpAddress>& source,
                                 const IpAddress& destination) {
  for (const RoutingRule& rule : facts.routing_rules) {
    if (!source || !rule.from || !rule.from->covers(*source)) continue;
    if (const Route* found = best_in(facts.policy_routes, rule.table, destination)) return found;
  }
  return best_in(facts.routes, kMainTable, destination);
}

// Linux answers ARP for any of its addresses on any port, but neighbour discovery only on the right one.
const Interface* ModelNetwork::answering_port(const Facts& facts, NodeId node, const std::string& wire,
                                              const IpAddress& address) const {
  const Interface* owner = facts.interface_with(address);
  const auto listens = [&](const Interface& port) {
    return port.live() && wire_of({node, port.name}) == wire;
  };
  if (owner == nullptr || wire.empty()) return nullptr;
  if (listens(*owner)) return owner;
  if (address.is_v6()) return nullptr;
  return first(facts.interfaces,
               [&](const Interface& port) { return listens(port) && port.arp_ignore.value_or(0) == 0; });
}

void ModelNetwork::carry(const Nodes& nodes, NodeId from, NodeId to, const IpAddress& destination,
                         Delivery& packet) const {
  const Interface* exit = nodes[from].facts->interface(packet.exit);
  if (exit == nullptr || !exit->live()) return;
  const Facts& receiver = *nodes[to].facts;
  const Port out{from, packet.exit};
  const std::string wire = wire_of(out);
  const Interface* entry = nullptr;
  if (!packet.gateway) entry = answering_port(receiver, to, wire, destination);
  for (const auto& [name, ports] : routers) {
    const auto near = ports.find(wire);
    const Interface* owner = receiver.interface_with(destination);
    if (near == ports.end() || near->second != packet.gateway || owner == nullptr) continue;
    if (owner->live() && ports.contains(wire_of({to, owner->name}))) entry = owner;
  }
  if (entry == nullptr) return;
  const Port in{to, entry->name};
  packet.arrival = in;
  packet.bits_per_second = std::min(value_or(rates, out, kUsualRate), value_or(rates, in, kUsualRate));
  packet.largest_packet =
      std::min(value_or(switch_mtus, out, kJumboFrame), value_or(switch_mtus, in, kJumboFrame));
  for (const ModelFilter& filter : filters) {
    if (filter.node != to || (!filter.interface.empty() && filter.interface != entry->name)) continue;
    packet.banned |= filter.source == packet.source;
    packet.filtered |= packet.banned || !filter.source;
  }
}

Delivery ModelNetwork::send(const Nodes& nodes, NodeId from, const std::optional<IpAddress>& source,
                            NodeId to, const IpAddress& destination) const {
  const Facts& facts = *nodes[from].facts;
  const Route* way = route(facts, source, destination);
  if (way == nullptr) return {};
  Delivery packet{.exit = way->interface, .gateway = way->gateway};
  const std::vector<Cidr>& own = facts.interface(way->interface)->addresses;
  const Cidr* near =
      first(own, [&](const Cidr& each) { return each.covers(way->gateway.value_or(destination)); });
  if (!source && own.empty()) return {};
  packet.source = source ? *source : (near != nullptr ? near->ip : own[0].ip);
  // Where hosts announce an address on a dummy, their routes name it as the source.
  for (const Interface& port : facts.interfaces) {
    if (!source && port.kind == "dummy" && port.ipv4() && way->destination.prefix > 0 &&
        way->destination.covers(port.ipv4()->ip))
      packet.source = port.ipv4()->ip;
  }
  // An address that the sender has too never leaves it.
  if (facts.interface_with(destination) == nullptr) carry(nodes, from, to, destination, packet);
  return packet;
}

Delivery ModelNetwork::send_on(const Nodes& nodes, const Endpoint& from, NodeId to,
                               const IpAddress& destination) const {
  Delivery packet{.exit = from.port.interface, .source = from.address};
  carry(nodes, from.port.node, to, destination, packet);
  return packet;
}

bool ModelNetwork::connects(const Nodes& nodes, NodeId from, const std::optional<IpAddress>& source,
                            NodeId to, const IpAddress& destination) const {
  const Delivery request = send(nodes, from, source, to, destination);
  if (!request.arrival || request.filtered) return false;
  const Delivery answer = send(nodes, to, destination, from, request.source);
  return answer.arrival && !answer.banned;
}

}  // namespace allclear
