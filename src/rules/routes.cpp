#include <set>

#include "libraries/engines.h"
#include "rules/blame.h"
#include "rules/rules.h"
#include "topology/link_faults.h"

namespace allclear {
namespace {

constexpr size_t kMaxPairs = 4096;

std::vector<Port> fabric_ports(const Fabric& fabric) {
  std::vector<Port> ports;
  for (const Segment& segment : fabric.cabling.segments) {
    append(ports, filtered(segment.ports, [&](const Port& port) {
             return fabric.cabling.role_of(port) == Network::fabric;
           }));
  }
  return ports;
}

// The nodes of each wire of the fabric, and of each routed rail.
std::vector<NodeIds> fabric_groups(const Fabric& fabric) {
  std::vector<NodeIds> groups;
  for (const Segment& segment : fabric.cabling.segments) {
    if (segment.role == Network::fabric) groups.push_back(segment.nodes);
  }
  for (const Rail& rail : fabric.rails) {
    if (!rail.routed || rail.network != Network::fabric) continue;
    std::vector<Port> ports = rail.ports();
    append(ports, rail.absent);
    groups.push_back(nodes_of(ports));
  }
  return groups;
}

Finding mesh_finding(const Situation& situation) {
  const Fabric& fabric = situation.fabric;
  const bool nccl_too = is_installed(situation.snapshot, fabric, Engine::nccl) && !fabric.uses_rdma();
  Finding finding{
      .cause = "no-route",
      .nodes = fabric.nodes,
      .summary = fmt::format(
          "Every pair of nodes has a cable, but no subnet spans them all and no routes join the subnets. "
          "{} can't cross such a fabric, so the planned settings keep {} on the management network.",
          nccl_too ? "MPI, and NCCL without RDMA," : "MPI", nccl_too ? "them" : "it"),
      .ports = fabric_ports(fabric)};
  for (const Rail& rail : fabric.chosen) {
    const NodeIds members = mapped(rail.members, [](const Endpoint& member) { return member.port.node; });
    finding.evidence.push_back(fmt::format(
        "{} joins only {}", subnet_of(situation.snapshot, rail.members[0]).text(), situation.names(members)));
  }
  finding.evidence = first_few(finding.evidence);
  return finding;
}

// Pairs that share no fabric wire at all. One whose wire or addresses don't work has another cause.
std::vector<std::pair<NodeId, NodeId>> uncabled_pairs(const Situation& situation,
                                                      const Diagnosis& diagnosis) {
  std::set<NodeId> explained;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.cause == "link-down" || finding.cause == "unexplained")
      explained.insert(finding.nodes.begin(), finding.nodes.end());
  }
  const Fabric& fabric = situation.fabric;
  const std::vector<NodeIds> groups = fabric_groups(fabric);
  return filtered(fabric.unjoined_pairs(kMaxPairs), [&](const std::pair<NodeId, NodeId>& pair) {
    const auto holds_both = [&](const NodeIds& group) {
      return std::binary_search(group.begin(), group.end(), pair.first) &&
             std::binary_search(group.begin(), group.end(), pair.second);
    };
    return !explained.contains(pair.first) && !explained.contains(pair.second) && !any(groups, holds_both);
  });
}

}  // namespace

void find_missing_routes(const Situation& situation, Diagnosis& diagnosis) {
  const Fabric& fabric = situation.fabric;
  if (fabric.layout == Layout::mesh) {
    diagnosis.findings.push_back(mesh_finding(situation));
    return;
  }
  if (fabric.layout != Layout::management && fabric.layout != Layout::none) return;
  const std::vector<Port> closed = closed_gateways(situation.snapshot, fabric);
  add_finding(situation, diagnosis,
              {.cause = "no-route",
               .nodes = nodes_of(closed),
               .summary = "Routes lead through {}, where forwarding is off.",
               .evidence = mapped(
                   closed, [&](const Port& port) { return situation.name(port) + " doesn't forward"; }),
               .ports = fabric_ports(fabric)});
  // Where routes exist and fail otherwise, the streams are the evidence.
  if (any(fabric.rails,
          [&](const Rail& rail) { return rail.network == Network::fabric && fabric.spans(rail); }))
    return;
  const auto pairs = uncabled_pairs(situation, diagnosis);
  if (pairs.empty()) return;

  std::set<NodeId> cabled;
  for (const NodeIds& group : fabric_groups(fabric)) cabled.insert(group.begin(), group.end());
  Finding finding{.cause = "no-route",
                  .severity = fabric.layout == Layout::none ? Severity::error : Severity::warning};
  for (const auto& [a, b] : pairs) {
    append(finding.nodes, {a, b});
    finding.evidence.push_back(
        fmt::format("{} and {} share no fabric wire, and no route leads over the fabric",
                    situation.snapshot.name(a), situation.snapshot.name(b)));
  }
  const NodeIds outside = filtered(fabric.nodes, [&](NodeId node) { return !cabled.contains(node); });
  finding.nodes = outside.empty() ? distinct(finding.nodes) : outside;
  finding.evidence = first_few(finding.evidence);
  finding.summary = outside.empty()
                        ? "Some pairs of nodes have no path between them over the fabric."
                        : fmt::format("No fabric port of {} hears another node.", situation.names(outside));
  if (fabric.layout == Layout::management) finding.summary += " Only the management network joins all nodes.";
  finding.ports = fabric_ports(fabric);
  diagnosis.findings.push_back(finding);
}

}  // namespace allclear
