#include "base/lists.h"
#include "repair/repair_planner.h"

namespace allclear {
namespace {

bool carries_login(const Snapshot& snapshot, NodeId node, const RepairStep& step) {
  const Identity& own = snapshot.facts(node).identity;
  if (step.kind == RepairKind::add_route)
    return step.destination && own.client_address && step.destination->covers(*own.client_address);
  if (!step.added_address) return false;
  // The controller may be this node.
  return own.login_address == step.added_address->ip || any(snapshot.live_nodes(), [&](NodeId other) {
           return snapshot.facts(other).identity.client_address == step.added_address->ip;
         });
}

}  // namespace

Strings obstacles_to_undo(const Snapshot& snapshot) {
  const bool is_partial = !hosts_left_out_of_undo(snapshot).empty();
  Strings obstacles;
  for (const NodeId node : snapshot.live_nodes()) {
    const Facts& facts = snapshot.facts(node);
    for (const RepairStep& step : facts.administration.repairs) {
      const std::string port = step.port + " of " + snapshot.name(node);
      const std::string use = facts.interface(step.port) != nullptr ? use_of_port(facts, step.port) : "";
      if (!use.empty()) add_once(obstacles, port + " " + use);
      if (carries_login(snapshot, node, step))
        add_once(obstacles, port + " has an address or a route which a login is using");
      if (step.kind == RepairKind::add_rule && is_partial)
        add_once(obstacles, snapshot.name(node) + " forwards for hosts that you haven't named");
    }
  }
  return obstacles;
}

Strings hosts_left_out_of_undo(const Snapshot& snapshot) {
  const Strings named = snapshot.host_names();
  Strings left_out;
  for (const NodeId node : snapshot.live_nodes()) {
    for (const RepairedHost& host : snapshot.facts(node).administration.repaired_with) {
      if (!std::binary_search(named.begin(), named.end(), host.host_name)) add_once(left_out, host.argument);
    }
  }
  return left_out;
}

}  // namespace allclear
