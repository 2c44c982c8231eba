#include "rules/blame.h"
#include "rules/rules.h"
#include "topology/link_faults.h"

namespace allclear {
namespace {

// The ports that talk to each other: those of a rail, or of a wire that has none yet.
std::vector<std::vector<Port>> groups_of(const Fabric& fabric) {
  std::vector<std::vector<Port>> groups;
  for (const Segment& segment : fabric.cabling.segments) {
    if (segment.role != Network::fabric) continue;
    const size_t known = groups.size();
    for (const Rail& rail : fabric.rails) {
      if (rail.routed || rail.network != Network::fabric) continue;
      if (fabric.cabling.segment_of(rail.members[0].port) == &segment) groups.push_back(rail.ports());
    }
    if (groups.size() == known) groups.push_back(segment.ports);
  }
  for (const Rail& rail : fabric.rails) {
    if (!rail.routed || rail.through_nodes || rail.network != Network::fabric) continue;
    // It takes the place of its parts in each rack.
    std::erase_if(groups, [&](const std::vector<Port>& group) { return rail.has_port(group[0]); });
    groups.push_back(rail.ports());
  }
  return groups;
}

bool rides_on_a_narrower_port(const Situation& situation, const Port& port) {
  const Facts& facts = situation.snapshot.facts(port.node);
  const Interface& own = situation.snapshot.interface(port);
  return any(physical_ports(facts, own),
             [&](const std::string& name) { return facts.interface(name)->mtu < own.mtu; });
}

// Lowering all nodes to match one bad switch port would slow them all. A bridge or a VLAN whose own port is
// narrower is the one case that a repair on the odd node mends.
void keep_to_the_odd_nodes(const Situation& situation, Finding& finding) {
  if (finding.nodes.size() == nodes_of(finding.ports).size()) return;
  std::erase_if(finding.ports, [&](const Port& port) { return !has(finding.nodes, port.node); });
  std::erase_if(finding.ports, [&](const Port& port) { return !rides_on_a_narrower_port(situation, port); });
  finding.mtu = finding.ports.empty() ? 0 : situation.snapshot.interface(finding.ports[0]).mtu;
}

// All groups make one finding, but each needs a repair of its own.
void merge(const Situation& situation, Diagnosis& diagnosis, const std::vector<Finding>& parts) {
  if (parts.empty()) return;
  Finding whole = parts[0];
  for (size_t i = 1; i < parts.size(); ++i) {
    append(whole.nodes, parts[i].nodes);
    append(whole.evidence, parts[i].evidence);
    if (parts[i].mtu == whole.mtu) append(whole.ports, parts[i].ports);
  }
  add_finding(situation, diagnosis, whole);
}

// TCP agrees on the smaller size by itself. RDMA and UDP lose their large packets.
std::optional<Finding> between_ports(const Situation& situation, const std::vector<Port>& ports) {
  std::map<int, std::vector<Port>> by_mtu;
  for (const Port& port : ports) by_mtu[situation.snapshot.interface(port).mtu].push_back(port);
  if (by_mtu.size() < 2) return std::nullopt;
  Finding finding{.cause = "mtu-mismatch",
                  .summary =
                      "At {}, ports of one network have different MTUs. Larger packets than the smallest are "
                      "lost, unless the library agrees on a size as TCP does.",
                  .ports = ports};
  size_t most = 0;
  for (const auto& [mtu, group] : by_mtu) {
    if (group.size() * 2 <= ports.size()) append(finding.nodes, nodes_of(group));
    // On a tie, somebody has set the larger on purpose.
    if (group.size() >= most) {
      most = group.size();
      finding.mtu = mtu;
    }
    finding.evidence.push_back(fmt::format(
        "MTU {}: {}", mtu, listed(mapped(group, [&](const Port& port) { return situation.name(port); }), 4)));
  }
  return finding;
}

std::optional<Finding> on_the_path(const Situation& situation, const std::vector<Port>& ports) {
  Finding finding{
      .cause = "mtu-mismatch",
      .confidence = Confidence::proved,
      .summary =
          "The path at {} passes smaller packets than the ports send, so connections open and then hang.",
      .advice = "switch",
      .ports = ports};
  std::vector<NodeIds> ends;
  for (const LinkTrial& link : situation.snapshot.links) {
    if (!link.stalled || !has(ports, link.from.port)) continue;
    const int largest = largest_packet_passed(situation.snapshot, situation.fabric, link);
    if (largest == 0) continue;
    const int sent = std::min(situation.snapshot.interface(link.from.port).mtu,
                              situation.snapshot.interface(link.to.port).mtu);
    finding.mtu = finding.mtu == 0 ? largest : std::min(finding.mtu, largest);
    finding.values["mtu"] = std::to_string(sent);
    ends.push_back({link.from.port.node, link.to.port.node});
    finding.evidence.push_back(fmt::format("{} to {}: packets of {} bytes are lost, and {} arrive",
                                           situation.name(link.from.port), situation.name(link.to.port), sent,
                                           largest));
  }
  if (ends.empty()) return std::nullopt;
  finding.nodes = common_ends(ends);
  finding.severity = situation.severity_for_network();
  keep_to_the_odd_nodes(situation, finding);
  return finding;
}

}  // namespace

void find_mtu_faults(const Situation& situation, Diagnosis& diagnosis) {
  auto groups = groups_of(situation.fabric);
  const size_t on_one_wire = groups.size();
  for (const Rail& rail : situation.fabric.rails) {
    if (rail.through_nodes || rail.network != Network::fabric) groups.push_back(rail.ports());
  }
  std::vector<Finding> narrow;
  std::vector<Finding> unequal;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (auto path = on_the_path(situation, groups[i])) {
      // Only the fabric is ours to change.
      if (situation.fabric.cabling.role_of(groups[i][0]) != Network::fabric) path->ports.clear();
      narrow.push_back(*path);
    } else if (const auto ports = i < on_one_wire ? between_ports(situation, groups[i]) : std::nullopt) {
      unequal.push_back(*ports);
    }
  }
  merge(situation, diagnosis, narrow);
  merge(situation, diagnosis, unequal);
}

}  // namespace allclear
