#include <fmt/core.h>

#include <deque>

#include "base/lists.h"
#include "repair/repair_planner.h"

namespace allclear {
namespace {

// Host routes grow with the square of the nodes. A larger fabric wants a switch or a routing daemon.
constexpr size_t kMaxNodes = 32;
// Just before the main table.
constexpr int kRulePriority = 32100;
// Values of rp_filter.
constexpr int kStrictFilter = 1;
constexpr int kLooseFilter = 2;

struct Hop {
  Endpoint own;
  Endpoint neighbour;
};

// For each node that the rails lead to, the first hop of a shortest way there.
std::map<NodeId, Hop> first_hops(const std::vector<Rail>& rails, NodeId start) {
  std::map<NodeId, Hop> hops;
  for (std::deque<NodeId> queue = {start}; !queue.empty(); queue.pop_front()) {
    for (const Rail& rail : rails) {
      const Endpoint* own = rail.on(queue.front());
      if (own == nullptr) continue;
      for (const Endpoint& member : rail.members) {
        if (member.port.node == start || hops.contains(member.port.node)) continue;
        hops[member.port.node] = queue.front() == start ? Hop{*own, member} : hops.at(queue.front());
        queue.push_back(member.port.node);
      }
    }
  }
  return hops;
}

RepairStep forwarding_step() { return {.kind = RepairKind::forwarding, .cause = "no-route"}; }

// Linux forwards by the port that a packet came in by, to anywhere. Rules confine that to the fabric's
// subnets.
void forward_within_fabric(RepairPlanner& planner, const std::vector<Rail>& rails, const Port& port) {
  const auto add_rule = [&](int priority, const std::optional<Cidr>& destination) {
    const std::string action = destination ? "to " + destination->text() + " lookup main" : "prohibit";
    const std::string rule = fmt::format("priority {} iif {} {}", priority, port.interface, action);
    planner.add(port, {.kind = RepairKind::add_rule,
                       .cause = "no-route",
                       .command = "ip rule add " + rule,
                       .undo = "ip rule del " + rule,
                       .destination = destination,
                       .priority = priority});
  };
  if (planner.snapshot.interface(port).forwards != true) {
    for (const Rail& rail : rails) {
      if (rail.on(port.node) != nullptr && rail.on(port.node)->port == port) continue;
      add_rule(kRulePriority, subnet_of(planner.snapshot, rail.members[0]));
    }
    add_rule(kRulePriority + 1, std::nullopt);
    planner.set_sysctl(port, forwarding_step(), "forwarding", 1, 0);
  }
  for (const Rail& rail : rails) {
    const Endpoint* other = rail.on(port.node);
    if (other != nullptr && other->port != port) open_forwarding(planner, port, other->port);
  }
}

// A host route for every fabric address that is on none of the node's own wires.
void route_node(RepairPlanner& planner, const std::vector<Rail>& rails, NodeId node, bool forwards) {
  const auto hops = first_hops(rails, node);
  for (const Rail& rail : rails) {
    if (const Endpoint* own = rail.on(node)) {
      // An answer may come back by the other way round.
      if (planner.snapshot.interface(own->port).strict_reverse_path == true)
        planner.set_sysctl(own->port, forwarding_step(), "rp_filter", kLooseFilter, kStrictFilter);
      if (forwards) forward_within_fabric(planner, rails, own->port);
      continue;
    }
    for (const Endpoint& member : rail.members) {
      const Route* route = planner.snapshot.facts(node).route_to(member.address);
      const bool routed = route != nullptr && route->gateway &&
                          planner.fabric.cabling.role_of({node, route->interface}) == Network::fabric;
      const Hop& hop = hops.at(member.port.node);
      const std::string words = fmt::format("{} via {}", member.address.text(), hop.neighbour.address.text());
      if (!routed)
        planner.add(hop.own.port, {.kind = RepairKind::add_route,
                                   .cause = "no-route",
                                   .command = "ip route add " + words,
                                   .undo = "ip route del " + words,
                                   .destination = Cidr{member.address, 32},
                                   .gateway = hop.neighbour.address});
    }
  }
}

}  // namespace

void repair_routes(RepairPlanner& planner) {
  const NodeIds& nodes = planner.fabric.nodes;
  if (planner.ports_with("no-route").empty() || nodes.size() > kMaxNodes) return;
  if (planner.fabric.layout == Layout::shared) return;
  const auto rails = filtered(planner.fabric.rails, [](const Rail& rail) {
    return rail.network == Network::fabric && rail.state == RailState::working && !rail.routed &&
           !rail.is_v6();
  });
  const auto hops = first_hops(rails, nodes[0]);
  if (hops.size() + 1 < nodes.size() || !planner.may_change(planner.ports_with("no-route"))) return;
  const bool forwards = any(nodes, [&](NodeId node) {
    return any(first_hops(rails, node),
               [](const auto& hop) { return hop.second.neighbour.port.node != hop.first; });
  });
  for (const NodeId node : nodes) route_node(planner, rails, node, forwards);
}

}  // namespace allclear
