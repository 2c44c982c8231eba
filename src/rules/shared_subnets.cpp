#include "base/lists.h"
#include "rules/rules.h"

namespace allclear {
namespace {

// Ports that share a subnet with another of their node, where one of them is on the fabric.
std::vector<std::vector<Endpoint>> subnet_sharers(const Situation& situation, NodeId node) {
  std::map<Cidr, std::vector<Endpoint>> subnets;
  for (const Interface* port : candidate_ports(situation.snapshot.facts(node))) {
    for (const Cidr& address : port->job_addresses()) {
      std::vector<Endpoint>& members = subnets[address.subnet()];
      const bool again = !members.empty() && members.back().port.interface == port->name;
      // RDMA finds an InfiniBand port by its LID, whatever its address is.
      if (port->medium == Medium::infiniband && situation.fabric.uses_rdma()) continue;
      if (port->medium != Medium::wireless && !address.ip.is_v6() && !again)
        members.push_back({{node, port->name}, address.ip});
    }
  }
  const auto on_fabric = [&](const Endpoint& member) {
    const Segment* segment = situation.fabric.cabling.segment_of(member.port);
    return segment != nullptr && segment->role == Network::fabric;
  };
  return filtered(
      mapped(subnets, [](const auto& entry) { return entry.second; }),
      [&](const std::vector<Endpoint>& members) { return members.size() > 1 && any(members, on_fabric); });
}

// With policy routing, or where the second port is idle, every stream keeps to its own port.
Strings astray_streams(const Situation& situation, const std::vector<Endpoint>& sharers,
                       std::vector<Port>& ports) {
  Strings evidence;
  for (const Rail& rail : situation.fabric.rails) {
    const Endpoint* own = rail.on(sharers[0].port.node);
    if (own == nullptr || !has(sharers, *own)) continue;
    for (const LinkTrial* link : rail.streams) {
      if (link->from != *own || link->left_by.empty() || link->left_by == own->port.interface) continue;
      add_once(ports, own->port);
      evidence.push_back(fmt::format("{}: packets from {} on {} leave by {}{}",
                                     situation.snapshot.name(own->port.node), own->address.text(),
                                     own->port.interface, link->left_by,
                                     link->passed() ? "" : ", and don't get through"));
    }
  }
  return evidence;
}

}  // namespace

void find_ambiguous_subnets(const Situation& situation, Diagnosis& diagnosis) {
  Finding finding{.cause = "subnet-ambiguous"};
  Strings streams;
  bool shares_with_logins = false;
  for (const NodeId node : situation.fabric.nodes) {
    for (const std::vector<Endpoint>& sharers : subnet_sharers(situation, node)) {
      const Strings astray = astray_streams(situation, sharers, finding.ports);
      if (astray.empty()) continue;
      append(streams, astray);
      finding.nodes.push_back(node);
      shares_with_logins |= any(sharers, [&](const Endpoint& member) {
        return holds_default_route(situation.snapshot.facts(node), member.port.interface);
      });
      finding.evidence.push_back(fmt::format(
          "{}: {} are in {}", situation.snapshot.name(node),
          listed(mapped(sharers,
                        [](const Endpoint& member) {
                          return fmt::format("{} ({})", member.port.interface, member.address.text());
                        })),
          subnet_of(situation.snapshot, sharers[0]).text()));
    }
  }
  if (finding.nodes.empty()) return;
  finding.nodes = distinct(finding.nodes);
  finding.summary = fmt::format(
      "On {}, two ports share a subnet, so the routes send the packets of both through one. The other adds "
      "no bandwidth, and a library that uses its address may fail to connect.",
      situation.names(finding.nodes));
  if (shares_with_logins) {
    finding.ports.clear();
    finding.advice = "lan";
  }
  finding.evidence = first_few(finding.evidence, 4);
  append(finding.evidence, first_few(streams, 4));
  diagnosis.findings.push_back(finding);
}

}  // namespace allclear
