#include "topology/shared_networks.h"

#include "base/lists.h"

namespace allclear {
namespace {

void join_rails(std::vector<Rail>& rails, NodeId sharer, NodeId owner) {
  for (Rail& rail : rails) {
    if (rail.on(owner) == nullptr) continue;
    Endpoint member = *rail.on(owner);
    member.port.node = sharer;
    const auto later = std::find_if(rail.members.begin(), rail.members.end(),
                                    [&](const Endpoint& each) { return each.port.node > sharer; });
    rail.members.insert(later, member);
  }
}

void join_cabling(Cabling& cabling, NodeId sharer, NodeId owner) {
  for (const auto& [port, role] : std::map(cabling.roles)) {
    if (port.node != owner) continue;
    const Port own{sharer, port.interface};
    cabling.roles[own] = role;
    if (cabling.places.contains(port)) cabling.places[own] = cabling.places.at(port);
  }
}

}  // namespace

std::map<NodeId, NodeId> first_on_same_network(const Snapshot& snapshot) {
  std::map<std::string, NodeId> firsts;
  std::map<NodeId, NodeId> sharers;
  for (NodeId node = 0; node < snapshot.nodes.size(); ++node) {
    if (!snapshot.nodes[node].host.pod || !snapshot.is_live(node)) continue;
    const Identity& identity = snapshot.facts(node).identity;
    if (identity.boot_id.empty() || identity.network_namespace.empty()) continue;
    const auto [entry, is_new] = firsts.emplace(identity.boot_id + identity.network_namespace, node);
    if (!is_new) sharers[node] = entry->second;
  }
  return sharers;
}

NodeIds network_nodes(const Snapshot& snapshot) {
  const std::map<NodeId, NodeId> sharers = first_on_same_network(snapshot);
  return filtered(snapshot.live_nodes(), [&](NodeId node) { return !sharers.contains(node); });
}

Fabric extend_to_all_nodes(const Snapshot& snapshot, Fabric fabric) {
  fabric.nodes = snapshot.live_nodes();
  for (const auto& entry : first_on_same_network(snapshot)) {
    const NodeId sharer = entry.first;
    const NodeId owner = entry.second;
    for (auto* rails :
         {&fabric.rails, &fabric.chosen, &fabric.common, &fabric.for_bound_sockets, &fabric.for_addresses})
      join_rails(*rails, sharer, owner);
    join_cabling(fabric.cabling, sharer, owner);
    if (!fabric.rdma.chosen.contains(owner)) continue;
    std::vector<RdmaMember> members = fabric.rdma.chosen.at(owner);
    for (RdmaMember& member : members) member.end.node = sharer;
    fabric.rdma.chosen[sharer] = members;
  }
  return fabric;
}

}  // namespace allclear
