#include "rules/blame.h"
#include "rules/rules.h"
#include "topology/roles.h"

// Ports that were evidently meant for the fabric and hear nobody. Without this rule, a cluster whose fabric
// cable is out would look like one with a single network, and be cleared.
namespace allclear {
namespace {

// Two may be the ends of a cable, which says nothing about other nodes.
constexpr size_t kMinPortsOfASwitch = 3;

bool could_be_fabric(const Interface& port) {
  const bool wired = port.medium == Medium::ethernet || port.medium == Medium::infiniband;
  return wired && port.kind != "bridge" && !is_dummy(port) && port.master.empty();
}

// The sign of intent is a subnet that several nodes are in with addresses of their own. Link-local addresses
// appear by themselves, so they count only on an RDMA card.
std::map<Cidr, std::vector<Endpoint>> intended_subnets(const Situation& situation) {
  std::map<Cidr, std::vector<Endpoint>> subnets;
  for (const NodeId node : situation.fabric.nodes) {
    const Facts& facts = situation.snapshot.facts(node);
    for (const Interface& port : facts.interfaces) {
      const auto address = port.ipv4();
      if (!address || !could_be_fabric(port)) continue;
      const bool rdma =
          any(facts.rdma, [&](const RdmaPort& each) { return has(each.interfaces, port.name); });
      if (rdma || !address->ip.is_link_local())
        subnets[address->subnet()].push_back({{node, port.name}, address->ip});
    }
  }
  std::erase_if(subnets, [&](const auto& entry) {
    const std::vector<Endpoint>& members = entry.second;
    const bool management = any(members, [&](const Endpoint& member) {
      const Cabling& cabling = situation.fabric.cabling;
      return (cabling.segment_of(member.port) != nullptr &&
              cabling.role_of(member.port) == Network::management) ||
             holds_default_route(situation.snapshot.facts(member.port.node), member.port.interface);
    });
    return management || !any(members, [&](const Endpoint& member) {
             return member.port.node != members[0].port.node && member.address != members[0].address;
           });
  });
  return subnets;
}

std::string describe(const Situation& situation, const Port& port) {
  const Interface& interface = situation.snapshot.interface(port);
  const char* live_state = interface.carrier ? "has carrier, but hears no other node" : "has no carrier";
  const char* state = interface.up ? live_state : "is switched off";
  return fmt::format("{} ({}) {}", situation.name(port),
                     interface.ipv4() ? interface.ipv4()->text() : "no address", state);
}

// Without an address of any kind, a port can't be probed without root. If every node has one, that is the
// fabric.
std::vector<Port> mute_ports(const Situation& situation) {
  const auto ports = filtered(situation.fabric.cabling.unheard, [&](const Port& port) {
    const Interface& interface = situation.snapshot.interface(port);
    return could_be_fabric(interface) && interface.addresses.empty();
  });
  return nodes_of(ports).size() == situation.fabric.nodes.size() ? ports : std::vector<Port>{};
}

struct Detached {
  std::vector<Port> down;
  std::vector<Port> unheard;
  std::vector<Port> unaddressed;
};

void add_ports_of_subnet(const Situation& situation, const std::vector<Endpoint>& members,
                         bool no_other_fabric, Detached& found) {
  const auto interface = [&](const Endpoint& member) -> const Interface& {
    return situation.snapshot.interface(member.port);
  };
  const bool some_live = any(members, [&](const Endpoint& member) { return interface(member).live(); });
  const bool some_off = any(members, [&](const Endpoint& member) { return !interface(member).up; });
  const bool some_down = any(members, [&](const Endpoint& member) { return !interface(member).live(); });
  // A spare socket that has addresses and no cable is common, and no fault beside a fabric that works.
  if (!some_live && !some_off && !no_other_fabric) return;
  for (const Endpoint& member : members) {
    // On a direct cable, a port that is switched off takes the carrier from the other end.
    const bool bystander = !some_live && some_off && interface(member).up;
    const bool alone =
        situation.fabric.cabling.segment_of(member.port) == nullptr &&
        !any(situation.fabric.rails, [&](const Rail& rail) { return rail.has_port(member.port); });
    if (!interface(member).live() && !bystander) found.down.push_back(member.port);
    if (interface(member).live() && alone && !some_down) found.unheard.push_back(member.port);
  }
}

// A routed port has a subnet to itself, so only its rail shows what it was meant for.
void add_ports_of_routed_rails(const Situation& situation, Detached& found) {
  for (const Rail& rail : situation.fabric.rails) {
    if (!rail.routed || rail.network != Network::fabric) continue;
    for (const Port& port : rail.absent) {
      if (!situation.snapshot.interface(port).live()) {
        add_once(found.down, port);
      } else if (situation.fabric.cabling.segment_of(port) == nullptr) {
        found.unaddressed.push_back(port);
      }
    }
  }
}

// NetworkManager and systemd-networkd take the address off a port that loses its carrier. Then only its name
// shows what it was meant for: most nodes have a port of that name on one switch.
void add_namesakes_of_direct_rails(const Situation& situation, Detached& found) {
  for (const Rail& rail : situation.fabric.rails) {
    const size_t members = rail.members.size();
    const bool is_of_most = members >= kMinPortsOfASwitch && 2 * members > situation.fabric.nodes.size();
    if (rail.routed || rail.network != Network::fabric || !is_of_most) continue;
    const std::string& name = rail.members[0].port.interface;
    if (!all(rail.members, [&](const Endpoint& member) { return member.port.interface == name; })) continue;
    const Segment* wire = situation.fabric.cabling.segment_of(rail.members[0].port);
    for (const NodeId node : situation.fabric.nodes) {
      if (wire == nullptr || has(wire->nodes, node)) continue;
      const Interface* port = situation.snapshot.facts(node).interface(name);
      const bool is_dead = port != nullptr && could_be_fabric(*port) && !port->live();
      if (is_dead && port->job_addresses().empty()) add_once(found.down, {node, name});
    }
  }
}

// A lone node has no peers to be compared with. Somebody gave that port its address to use it.
void add_ports_of_lone_node(const Situation& situation, Detached& found) {
  const NodeId node = situation.fabric.nodes[0];
  const Facts& facts = situation.snapshot.facts(node);
  for (const Interface& port : facts.interfaces) {
    const bool addressed =
        any(port.addresses, [](const Cidr& address) { return !address.ip.is_link_local(); });
    if (could_be_fabric(port) && addressed && !port.live() && !holds_default_route(facts, port.name))
      found.down.push_back({node, port.name});
  }
}

// A bond hides the loss of one of its ports, and with it half of its speed.
void add_ports_of_bonds(const Situation& situation, Detached& found) {
  for (const Rail& rail : situation.fabric.chosen) {
    if (rail.network != Network::fabric) continue;
    for (const Endpoint& member : rail.members) {
      const Facts& facts = situation.snapshot.facts(member.port.node);
      for (const std::string& name : physical_ports(facts, situation.snapshot.interface(member.port))) {
        const Interface& port = *facts.interface(name);
        const Interface* master = facts.interface(port.master);
        if (!port.live() && master != nullptr && master->kind == "bond")
          add_once(found.down, {member.port.node, name});
      }
    }
  }
}

void find_absent_spark_cards(const Situation& situation, Diagnosis& diagnosis) {
  const auto is_mellanox = [](const Interface& port) { return port.pci && port.pci->driver == "mlx5_core"; };
  const auto is_hardware = [](const Interface& port) { return port.pci.has_value(); };
  const Finding* finding = blame(
      situation, diagnosis,
      {.cause = "link-down",
       .confidence = Confidence::likely,
       .summary = "The ConnectX card of {} is absent.",
       .advice = "spark"},
      [&](NodeId /*node*/, const Facts& facts) {
        const bool sees_hardware = !facts.administration.container && any(facts.interfaces, is_hardware);
        const bool has_card = !facts.rdma.empty() || any(facts.interfaces, is_mellanox);
        return evidence_if(facts.is_spark() && sees_hardware && !has_card,
                           "it has a GB10, and no port of that card");
      });
  if (finding != nullptr) diagnosis.below_hardware = true;
}

}  // namespace

void find_detached_ports(const Situation& situation, Diagnosis& diagnosis) {
  if (situation.fabric.nodes.empty()) return;
  const bool lone = situation.snapshot.nodes.size() == 1;
  if (!lone && situation.fabric.nodes.size() < 2) return;
  const bool no_other_fabric = !lone && situation.has_only_general_network();
  Detached found;
  if (lone) add_ports_of_lone_node(situation, found);
  for (const auto& subnet : intended_subnets(situation))
    add_ports_of_subnet(situation, subnet.second, no_other_fabric, found);
  add_ports_of_routed_rails(situation, found);
  add_namesakes_of_direct_rails(situation, found);
  add_ports_of_bonds(situation, found);
  const auto add = [&](Finding finding) {
    std::erase_if(finding.ports, [&](const Port& port) {
      return situation.snapshot.interface(port).master.empty() && is_refused(situation.snapshot, port);
    });
    finding.nodes = nodes_of(finding.ports);
    finding.evidence = mapped(finding.ports, [&](const Port& port) { return describe(situation, port); });
    diagnosis.below_hardware |= add_finding(situation, diagnosis, finding) != nullptr && no_other_fabric;
  };
  add({.cause = "link-down",
       .summary = "On {}, a port with a fabric address has no link.",
       .ports = found.down});
  add({.cause = "unexplained",
       .summary = "On {}, a port doesn't hear the other nodes of its subnet.",
       .advice = "unheard",
       .ports = found.unheard});
  add({.cause = "address-missing",
       .summary = "On {}, a port of a routed rail has no address.",
       .ports = found.unaddressed});
  add({.cause = "address-missing",
       .confidence = Confidence::likely,
       .summary =
           "On {}, ports with carrier have no address and no IPv6, so they could be neither mapped nor used.",
       .ports = no_other_fabric ? mute_ports(situation) : std::vector<Port>{}});
  if (!lone) find_absent_spark_cards(situation, diagnosis);
}

}  // namespace allclear
