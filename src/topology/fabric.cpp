#include "topology/fabric.h"

#include <set>

#include "base/lists.h"
#include "topology/roles.h"
#include "topology/routed_rails.h"
#include "topology/shared_networks.h"

namespace allclear {
namespace {

constexpr double kGaugeSeconds = 0.08;

// An exit that the kernel wouldn't name counts as the right one.
bool left_by(const std::string& exit, const Endpoint& end) {
  return exit.empty() || exit == end.port.interface;
}

void attach_results(const Snapshot& snapshot, const LinkIndex& links, Rail& rail) {
  for (size_t i = 0; i < rail.members.size(); ++i) {
    const Endpoint& next = rail.members[(i + 1) % rail.members.size()];
    if (const LinkTrial* link = links.find({.from = rail.members[i], .to = next}))
      rail.streams.push_back(link);
  }
  rail.gauge = links.find(gauge_of(rail));
  for (const ProbeRound& round : snapshot.probe_rounds) {
    for (const PairSweep& sweep : round.sweeps) {
      if (sweep.members == rail.members) rail.sweep = &sweep;
    }
  }
  if (rail.sweep == nullptr) return;
  for (const EndpointPair& pair : rail.sweep->unconnected) {
    if (const LinkTrial* link = links.find({.from = pair.from, .to = pair.to}))
      rail.pair_streams.push_back(link);
  }
}

RailState judge(const Fabric& fabric, const Rail& rail) {
  const auto streams = rail.all_streams();
  if (any(streams, [](const LinkTrial* link) { return !link->passed(); })) return RailState::failing;
  if (rail.streams.size() < rail.members.size()) return RailState::untested;
  const bool direct = all(streams, [](const LinkTrial* link) {
    return left_by(link->left_by, link->from) && left_by(link->replied_by, link->to);
  });
  if (direct) return RailState::working;
  const bool keeps_to_network = all(streams, [&](const LinkTrial* link) {
    return fabric.cabling.role_of({link->from.port.node, link->left_by}) == rail.network &&
           fabric.cabling.role_of({link->to.port.node, link->replied_by}) == rail.network;
  });
  if (!keeps_to_network && rail.network == Network::fabric) return RailState::failing;
  return rail.routed ? RailState::working : RailState::strays;
}

// Two VLANs of one port are one wire.
void drop_rails_on_the_same_ports(const Snapshot& snapshot, std::vector<Rail>& rails) {
  std::set<Strings> used;
  std::erase_if(rails, [&](const Rail& rail) {
    const Port& port = rail.members[0].port;
    return !used.insert(physical_ports(snapshot.facts(port.node), snapshot.interface(port))).second;
  });
}

// Rails that stray serve only where none works: they would put two rails' load on one wire.
std::vector<Rail> best_spanning(const Snapshot& snapshot, const Fabric& fabric, Network network) {
  for (const RailState state : {RailState::working, RailState::strays}) {
    for (const bool v6 : {false, true}) {
      auto rails = filtered(fabric.rails, [&](const Rail& rail) {
        return rail.network == network && !rail.refused_by_user && rail.state == state &&
               rail.is_v6() == v6 && fabric.spans(rail);
      });
      if (rails.empty()) continue;
      if (network == Network::management) rails.resize(1);
      drop_rails_on_the_same_ports(snapshot, rails);
      return rails;
    }
  }
  return {};
}

bool works_in_fabric(const Rail& rail) {
  return rail.network == Network::fabric && !rail.refused_by_user && rail.state == RailState::working;
}

void choose_rails(const Snapshot& snapshot, Fabric& fabric) {
  const std::vector<Rail> spanning = best_spanning(snapshot, fabric, Network::fabric);
  const std::vector<Rail> management = best_spanning(snapshot, fabric, Network::management);
  const auto fit = [&](bool binds, bool takes_addresses) {
    auto rails = filtered(spanning, [&](const Rail& rail) {
      return (binds || !rail.needs_source) && (takes_addresses || rail.shadowed.empty());
    });
    if (!rails.empty()) return rails;
    return management.empty() ? spanning : management;
  };
  fabric.common = fit(false, false);
  fabric.for_bound_sockets = fit(true, false);
  fabric.for_addresses = fit(false, true);
  if (fabric.nodes.size() < 2) {
    fabric.layout = Layout::single;
  } else if (!spanning.empty()) {
    fabric.layout = Layout::shared;
    fabric.chosen = spanning;
  } else if (fabric.unjoined_pairs(1).empty()) {
    fabric.layout = Layout::mesh;
    fabric.chosen = filtered(fabric.rails, works_in_fabric);
    fabric.for_addresses = fabric.chosen;
  } else if (!management.empty()) {
    fabric.layout = Layout::management;
    fabric.chosen = management;
  }
}

}  // namespace

LinkIndex::LinkIndex(const Snapshot& snapshot) : by_sender_(snapshot.nodes.size()) {
  for (const LinkTrial& link : snapshot.links) by_sender_[link.from.port.node].push_back(&link);
}

const LinkTrial* LinkIndex::find(const LinkTrial& wanted) const {
  if (wanted.from.port.node >= by_sender_.size()) return nullptr;
  for (const LinkTrial* link : by_sender_[wanted.from.port.node]) {
    const bool same_kind = link->to.port.node == wanted.to.port.node && link->attempt == wanted.attempt &&
                           link->pinned == wanted.pinned && link->packet_bytes == wanted.packet_bytes;
    if (same_kind && link->to.address == wanted.to.address && link->to == wanted.to &&
        link->from == wanted.from)
      return link;
  }
  return nullptr;
}

bool Fabric::is_splinter(const Rail& rail) const {
  const Segment* wire = cabling.segment_of(rail.members[0].port);
  if (rail.routed || wire == nullptr || rail.members.size() == wire->nodes.size()) return false;
  const Rail* widest =
      first(rails, [&](const Rail& each) { return cabling.segment_of(each.members[0].port) == wire; });
  return !any(rail.members, [&](const Endpoint& member) { return widest->on(member.port.node) != nullptr; });
}

std::vector<std::pair<NodeId, NodeId>> Fabric::unjoined_pairs(size_t most) const {
  std::vector<std::pair<NodeId, NodeId>> pairs;
  std::multimap<NodeId, const Rail*> rails_of;
  for (const Rail& rail : rails) {
    if (!works_in_fabric(rail)) continue;
    if (spans(rail)) return pairs;
    for (const Endpoint& member : rail.members) rails_of.emplace(member.port.node, &rail);
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    const auto own = rails_of.equal_range(nodes[i]);
    for (size_t j = i + 1; j < nodes.size(); ++j) {
      if (std::any_of(own.first, own.second, [&](const auto& entry) { return entry.second->on(nodes[j]); }))
        continue;
      if (pairs.size() == most) return pairs;
      pairs.emplace_back(nodes[i], nodes[j]);
    }
  }
  return pairs;
}

Wiring map_wiring(const Snapshot& snapshot) {
  Wiring wiring{.nodes = network_nodes(snapshot), .cabling = map_cabling(snapshot)};
  if (wiring.nodes.size() < 2) return wiring;
  wiring.rails = find_direct_rails(snapshot, wiring.cabling);
  append(wiring.rails, find_routed_rails(snapshot, wiring.rails));
  const auto login = find_login_rail(snapshot);
  if (!login) return wiring;
  const std::vector<Port> login_ports = login->ports();
  const bool is_known = any(wiring.rails, [&](const Rail& rail) {
    return all(login_ports, [&](const Port& port) { return rail.has_port(port); });
  });
  if (!is_known) wiring.rails.push_back(*login);
  return wiring;
}

Fabric judge_fabric(const Snapshot& snapshot, Wiring wiring) {
  Fabric fabric{.nodes = std::move(wiring.nodes),
                .cabling = std::move(wiring.cabling),
                .links = LinkIndex(snapshot),
                .rails = std::move(wiring.rails)};
  for (Rail& rail : fabric.rails) attach_results(snapshot, fabric.links, rail);
  assign_roles(snapshot, fabric.cabling, fabric.rails);
  for (Rail& rail : fabric.rails) rail.state = judge(fabric, rail);
  fabric.rdma = survey_rdma(snapshot, fabric.nodes, fabric.rails);
  choose_rails(snapshot, fabric);
  return fabric;
}

Fabric deduce_fabric(const Snapshot& snapshot) {
  return extend_to_all_nodes(snapshot, judge_fabric(snapshot, map_wiring(snapshot)));
}

LinkTrial gauge_of(const Rail& rail) {
  return stream_between(rail.members[0], rail.members[1 % rail.members.size()], kGaugeSeconds,
                        LinkPurpose::gauge);
}

}  // namespace allclear
