#include "libraries/engines.h"
#include "rules/blame.h"
#include "rules/rules.h"
#include "topology/link_faults.h"

// Faults that only a rail with routers can have.
namespace allclear {
namespace {

bool is_failing_routed(const Rail& rail) {
  return rail.routed && rail.network == Network::fabric && rail.state == RailState::failing;
}

void find_lost_routes(const Situation& situation, Diagnosis& diagnosis) {
  Finding finding{.cause = "no-route",
                  .severity = situation.severity_for_network(),
                  .summary = "On {}, no route leads to the other nodes over a routed rail.",
                  .advice = "lost"};
  for (const Rail& rail : situation.fabric.rails) {
    if (!is_failing_routed(rail)) continue;
    for (const LinkTrial* link : rail.all_streams()) {
      for (const Port& port : ends_without_route(situation.fabric, *link)) {
        const bool sends = port == link->from.port;
        const std::string& exit = sends ? link->left_by : link->replied_by;
        add_once(finding.ports, port);
        add_once(finding.evidence, fmt::format("{}: packets for {} {}", situation.name(port),
                                               (sends ? link->to : link->from).address.text(),
                                               exit.empty() ? "have no route" : "leave by " + exit));
      }
    }
  }
  finding.nodes = nodes_of(finding.ports);
  add_finding(situation, diagnosis, finding);
}

// Not even ssh's port answers at the node's own address, so the login got there by another.
void find_unreachable_addresses(const Situation& situation, Diagnosis& diagnosis) {
  Finding finding{.cause = "no-route",
                  .severity = situation.severity_for_network(),
                  .confidence = Confidence::likely,
                  .summary = "At {}, a node's own address can't be reached, as behind NAT.",
                  .advice = "nat"};
  const std::vector<Block> blocks = find_blocks(situation.snapshot, situation.fabric);
  std::vector<NodeIds> ends;
  for (const Rail& rail : situation.fabric.rails) {
    if (!is_failing_routed(rail) || !rail.guessed) continue;
    const size_t known = ends.size();
    for (const LinkTrial* link : rail.all_streams()) {
      if (link->seen_as) {
        finding.evidence.push_back(fmt::format(
            "{} has {}, and {} sees it as {}", situation.name(link->from.port), link->from.address.text(),
            situation.snapshot.name(link->to.port.node), link->seen_as->text()));
      }
      const bool explained = any(blocks, [&](const Block& block) { return block.link == link; }) ||
                             !ends_without_route(situation.fabric, *link).empty();
      if (!link->failed_connect || link->failed_connect->request_arrived || explained) continue;
      ends.push_back({link->from.port.node, link->to.port.node});
      finding.evidence.push_back(fmt::format("{} to {}: {}; ssh's port there is silent too",
                                             situation.name(link->from.port), situation.name(link->to.port),
                                             link->error));
    }
    if (ends.size() == known || rail.sweep == nullptr) continue;
    for (const EndpointPair& pair : rail.sweep->unconnected)
      ends.push_back({pair.from.port.node, pair.to.port.node});
  }
  finding.nodes = common_ends(ends);
  add_finding(situation, diagnosis, finding);
}

}  // namespace

void find_routed_rail_faults(const Situation& situation, Diagnosis& diagnosis) {
  find_lost_routes(situation, diagnosis);
  find_unreachable_addresses(situation, diagnosis);
}

void find_source_only_rails(const Situation& situation, Diagnosis& diagnosis) {
  const Fabric& fabric = situation.fabric;
  if (fabric.layout != Layout::shared ||
      !all(fabric.chosen, [](const Rail& rail) { return rail.needs_source; }))
    return;
  const bool slows_the_job = network_for(situation.snapshot, fabric, situation.engine) == Network::management;
  add_finding(
      situation, diagnosis,
      {.cause = "no-route",
       .severity = slows_the_job ? Severity::warning : Severity::note,
       .nodes = fabric.nodes,
       .summary =
           "Only sockets that are bound to a fabric address are routed over the fabric. RoCE and Open MPI "
           "bind theirs. Gloo, MPICH and NCCL's sockets don't, so they stay on the management network.",
       .evidence = {fmt::format("from {}, the main table leads elsewhere",
                                situation.name(fabric.chosen[0].members[0].port))},
       .advice = "source",
       .of_software = true});
}

}  // namespace allclear
