#include <set>

#include "rules/blame.h"
#include "rules/rules.h"

namespace allclear {
namespace {

std::string describe_addresses(const Situation& situation, const Port& port) {
  const auto addresses = situation.snapshot.interface(port).job_addresses();
  const Strings texts = mapped(addresses, [](const Cidr& address) { return address.text(); });
  return fmt::format("{} has {}", situation.name(port), texts.empty() ? "no address" : listed(texts));
}

Strings describe_all(const Situation& situation, const std::vector<Port>& ports) {
  return mapped(ports, [&](const Port& port) { return describe_addresses(situation, port); });
}

// Ports of the fabric that hear another node and yet belong to no rail, by the reason.
struct Unusable {
  std::vector<Port> unaddressed;
  std::vector<Port> duplicated;
  std::vector<Port> in_other_subnet;
  std::vector<NodeIds> mismatched_wires;
};

Unusable find_unusable(const Situation& situation) {
  std::set<Port> on_rails;
  for (const Rail& rail : situation.fabric.rails) {
    if (situation.fabric.is_splinter(rail) || rail.last_resort) continue;
    for (const Endpoint& member : rail.members) on_rails.insert(member.port);
  }
  Unusable found;
  for (const Segment& segment : situation.fabric.cabling.segments) {
    if (segment.role != Network::fabric) continue;
    std::map<IpAddress, int> uses;
    size_t addressed = 0;
    for (const Port& port : segment.ports) {
      for (const Cidr& address : situation.snapshot.interface(port).job_addresses()) ++uses[address.ip];
      if (!situation.snapshot.interface(port).job_addresses().empty()) ++addressed;
    }
    // On a shared LAN, a node's spare port is nobody's mistake.
    const bool is_lan = any(segment.ports, [&](const Port& port) {
      return holds_default_route(situation.snapshot.facts(port.node), port.interface);
    });
    std::vector<Port> mismatched;
    for (const Port& port : segment.ports) {
      const auto addresses = situation.snapshot.interface(port).job_addresses();
      if (on_rails.contains(port)) continue;
      if (any(addresses, [&](const Cidr& address) { return uses[address.ip] > 1; })) {
        found.duplicated.push_back(port);
      } else if (addresses.empty() && !is_lan) {
        found.unaddressed.push_back(port);
      } else if (!is_lan && addressed == segment.ports.size()) {
        // A port whose partner merely lacks an address is not miscabled.
        mismatched.push_back(port);
      }
    }
    append(found.in_other_subnet, mismatched);
    if (!mismatched.empty()) found.mismatched_wires.push_back(nodes_of(mismatched));
  }
  return found;
}

}  // namespace

void find_address_faults(const Situation& situation, Diagnosis& diagnosis) {
  const Unusable found = find_unusable(situation);
  const auto add = [&](const char* cause, const std::vector<Port>& ports, const NodeIds& nodes,
                       const char* summary) {
    add_finding(situation, diagnosis,
                {.cause = cause,
                 .nodes = nodes,
                 .summary = summary,
                 .evidence = describe_all(situation, ports),
                 .ports = ports});
  };
  add("address-duplicate", found.duplicated, nodes_of(found.duplicated),
      "Ports of {} that share a wire carry the same address.");
  add("address-missing", found.unaddressed, nodes_of(found.unaddressed),
      "Cabled ports of {} have no address, so no library can use them.");
  // A node that is at one end of every wrong cable has had its plugs swapped. Otherwise either end may be
  // wrong.
  add("miscabled", found.in_other_subnet, common_ends(found.mismatched_wires),
      "At {}, a wire joins ports whose subnets differ.");
}

void find_shadowed_addresses(const Situation& situation, Diagnosis& diagnosis) {
  std::vector<Port> ports;
  for (const Rail& rail : situation.fabric.chosen) append(ports, rail.shadowed);
  add_finding(
      situation, diagnosis,
      {.cause = "interface-wrong",
       .nodes = nodes_of(ports),
       .summary =
           "On {}, a fabric port has another address before the one that the nodes share. Open MPI and "
           "NCCL's sockets take only the first, so they can't use that rail.",
       .evidence = describe_all(situation, ports),
       .advice = "order"});
}

}  // namespace allclear
