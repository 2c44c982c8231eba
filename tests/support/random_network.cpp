#include "support/random_network.h"

namespace allclear {
namespace {

using RailKind = RandomNetwork::RailKind;
using FaultKind = RandomNetwork::FaultKind;

constexpr int kJumbo = 9000;

// As ModelCluster::route_all numbers them. Host 0 is the router.
std::string address_of(const RandomNetwork& network, NodeId node, size_t rail, size_t host = 1) {
  if (network.rails[rail] == RailKind::switched) return fmt::format("192.168.{}.{}", 50 + rail, node + 1);
  return fmt::format("172.{}.0.{}", 20 + rail, node * 2 + host);
}

int64_t table_of(const RandomNetwork& network, size_t rail) {
  return network.rails[rail] == RailKind::source_routed ? static_cast<int64_t>(100 + rail) : kMainTable;
}

bool has_fault(const RandomNetwork& network, FaultKind kind, size_t rail) {
  return any(network.faults,
             [&](const RandomNetwork::Fault& fault) { return fault.kind == kind && fault.rail == rail; });
}

void add_to_model(const RandomNetwork& network, const RandomNetwork::Fault& fault, ModelCluster& cluster) {
  Facts& facts = cluster.facts(fault.node);
  const Port port{fault.node, network.port(fault.node, fault.rail)};
  Interface& interface =
      *first(facts.interfaces, [&](const Interface& each) { return each.name == port.interface; });
  const auto drop_routes = [&](bool all_of_them) {
    for (std::vector<Route>* routes : {&facts.routes, &facts.policy_routes})
      std::erase_if(*routes, [&](const Route& route) {
        return route.interface == port.interface && (all_of_them || route.gateway);
      });
  };
  switch (fault.kind) {
    case FaultKind::link_down:
      interface.carrier = false;
      break;
    case FaultKind::slow:
      cluster.network.rates[port] = 0.6 * 8e9;
      break;
    case FaultKind::filter:
    case FaultKind::ban:
      cluster.network.filters.push_back({fault.node, port.interface});
      if (fault.kind == FaultKind::ban)
        cluster.network.filters.back().source = IpAddress::parse(address_of(network, fault.peer, fault.rail));
      facts.administration.firewall = "nft";
      facts.administration.chains = {{"inet lab", "input", "input"}};
      break;
    case FaultKind::lost_route:
      drop_routes(false);
      break;
    case FaultKind::no_address:
      interface.addresses.erase(interface.addresses.begin());
      drop_routes(true);
      break;
    case FaultKind::mtu:
      interface.mtu = 1500;
      break;
    case FaultKind::mtu_hole:
      cluster.network.switch_mtus[port] = 1500;
      break;
  }
}

std::string lab_lines(const RandomNetwork& network, const RandomNetwork::Fault& fault) {
  const std::string node = fmt::format("node{}", fault.node + 1);
  const std::string port = network.port(fault.node, fault.rail);
  switch (fault.kind) {
    case FaultKind::link_down:
      return fmt::format("on switch ip link set {}.{} down\n", node, port);
    case FaultKind::slow:
      return fmt::format("set {}/{} rate=120mbit\n", node, port);
    case FaultKind::filter:
      return fmt::format("firewall {} iifname {} tcp flags & (syn|ack) == syn tcp dport != 22 drop\n", node,
                         port);
    case FaultKind::ban:
      return fmt::format("firewall {} ip saddr {} drop\n", node, address_of(network, fault.peer, fault.rail));
    case FaultKind::lost_route:
      return fmt::format("on {} ip route del 172.{}.0.0/16 table {}\n", node, 20 + fault.rail,
                         table_of(network, fault.rail));
    case FaultKind::no_address:
      return fmt::format("on {} ip -4 address flush dev {}\n", node, port);
    case FaultKind::mtu:
      return fmt::format("set {}/{} mtu=1500\n", node, port);
    case FaultKind::mtu_hole:
      return fmt::format("on switch ip link set {}.{} mtu 1500\n", node, port);
  }
  return "";
}

std::string lab_lines(const RandomNetwork& network, NodeId id, size_t rail) {
  const std::string node = fmt::format("node{}", id + 1);
  const std::string port = network.port(id, rail);
  const std::string own = address_of(network, id, rail);
  std::string text;
  if (network.rails[rail] == RailKind::switched) {
    text = fmt::format("switch leaf{} {}/{}\nset {}/{} address={}/24\n", rail, node, port, node, port, own);
  } else {
    const std::string gateway = address_of(network, id, rail, 0);
    text = fmt::format("switch w{0}r{1} {2}/{3}\non switch ip address add {4}/31 dev w{0}r{1}\n", id, rail,
                       node, port, gateway);
    text += fmt::format("on {} ip address add {}/31 dev {}; ip route add 172.{}.0.0/16 via {} table {}\n",
                        node, own, port, 20 + rail, gateway, table_of(network, rail));
    if (network.rails[rail] == RailKind::source_routed)
      text += fmt::format("on {} ip rule add from {} table {}\n", node, own, table_of(network, rail));
  }
  text += fmt::format("set {}/{} mtu={}\n", node, port, kJumbo);
  // All rails alike, as on the model. One that alone was shaped would be no fabric.
  bool is_shaped = false;
  for (size_t each = 0; each < network.rails.size(); ++each)
    is_shaped |= has_fault(network, FaultKind::slow, each);
  if (is_shaped) text += fmt::format("set {}/{} rate=200mbit\n", node, port);
  // Segmentation offload would slip past a narrow port.
  if (has_fault(network, FaultKind::mtu_hole, rail))
    text += fmt::format("on {} ip link set {} gso_max_segs 1\n", node, port);
  return text;
}

}  // namespace

RandomNetwork::RandomNetwork(unsigned seed) {
  Dice dice(seed);
  nodes = dice.between(3, 7);
  const auto usual = static_cast<RailKind>(dice.between(0, 2));
  rails.resize(dice.between(1, 4), usual);
  if (dice.chance(25)) rails.back() = static_cast<RailKind>(dice.between(0, 2));
  docker = dice.chance(30);
  ipv6 = dice.chance(80);
  NodeIds culprits;
  for (NodeId node = 0; node < nodes; ++node) {
    Strings& own = names.emplace_back();
    const char* stem = dice.chance(15) ? "eth" : "ens";
    for (size_t rail = 0; rail < rails.size(); ++rail) own.push_back(fmt::format("{}{}", stem, rail + 1));
    if (dice.chance(15)) dice.shuffle(own);
    culprits.push_back(node);
  }
  dice.shuffle(culprits);
  const size_t start = dice.between(0, rails.size() - 1);
  for (size_t i = std::min(dice.between(0, 2), rails.size()); i-- > 0;) {
    Fault fault{static_cast<FaultKind>(dice.between(0, 7)), culprits[i], (start + i) % rails.size(),
                culprits.back()};
    if (fault.kind == FaultKind::lost_route && rails[fault.rail] == RailKind::switched)
      fault.kind = FaultKind::slow;
    faults.push_back(fault);
  }
}

std::string RandomNetwork::cause_of(const Fault& fault) {
  constexpr std::array causes = {"link-down", "link-slow",       "firewall",     "firewall",
                                 "no-route",  "address-missing", "mtu-mismatch", "mtu-mismatch"};
  return causes.at(static_cast<size_t>(fault.kind));
}

ModelCluster RandomNetwork::model() const {
  ModelCluster cluster(nodes);
  cluster.add_open_mpi();
  for (size_t rail = 0; rail < rails.size(); ++rail) {
    for (NodeId node = 0; node < nodes; ++node) {
      if (rails[rail] == RailKind::switched) {
        cluster.plug(node, port(node, rail), std::to_string(rail), address_of(*this, node, rail) + "/24");
      } else {
        cluster.route(node, port(node, rail), static_cast<int>(20 + rail), table_of(*this, rail));
      }
      cluster.facts(node).interfaces.back().mtu = kJumbo;
    }
  }
  for (NodeId node = 0; node < nodes; ++node) {
    if (docker)
      cluster.plug(node, "docker0", fmt::format("guests of {}", node), "172.17.0.1/16").kind = "bridge";
    for (Interface& interface : cluster.facts(node).interfaces) {
      if (!ipv6) interface.addresses.pop_back();
    }
  }
  for (const Fault& fault : faults) add_to_model(*this, fault, cluster);
  return cluster;
}

std::string RandomNetwork::lab_scenario() const {
  std::string text = fmt::format(
      "ports spare0\nnodes node[1-{}]\non switch echo 1 > /proc/sys/net/ipv4/ip_forward\n", nodes);
  text +=
      "on switch nft 'add table ip r; add chain ip r f { type filter hook forward priority 0; }; "
      "add rule ip r f iifname mgmt oifname != mgmt drop; add rule ip r f oifname mgmt iifname != mgmt "
      "drop'\n";
  for (NodeId node = 0; node < nodes; ++node) {
    for (size_t rail = 0; rail < rails.size(); ++rail) text += lab_lines(*this, node, rail);
  }
  if (docker) text += "on * ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0\n";
  if (!ipv6) text += "sysctl * net.ipv6.conf.*.disable_ipv6=1\n";
  for (const Fault& fault : faults) text += lab_lines(*this, fault);
  return text;
}

}  // namespace allclear
