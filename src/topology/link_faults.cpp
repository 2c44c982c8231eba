#include "topology/link_faults.h"

#include <set>

#include "base/lists.h"

namespace allclear {
namespace {

// Tunnels, plain Ethernet, RoCE's largest frame, and the jumbo size of some switches.
constexpr std::array kUsualMtus = {1280, 1400, 1450, 1500, 2044, 4200, 8000};

// The packets took the right wire, and something lives at its other end.
bool reached_the_node(const Snapshot& snapshot, const Fabric& fabric, const LinkTrial& link) {
  const bool on_fabric = fabric.cabling.role_of(link.from.port) == Network::fabric;
  const bool is_routed =
      any(fabric.rails, [&](const Rail& rail) { return rail.routed && rail.has_port(link.from.port); });
  if (link.failed_connect->login_answers)
    return !on_fabric || !is_routed || ends_without_route(fabric, link).empty();
  if (link.left_by != link.from.port.interface || link.replied_by != link.to.port.interface) return false;
  const Segment* wire = fabric.cabling.segment_of(link.from.port);
  if (wire != nullptr && wire == fabric.cabling.segment_of(link.to.port))
    return !reached_a_stranger(snapshot, link);
  // Behind a router, silence may be the router's. It is the node's if that has a filter, and if the way to it
  // has been seen to work: the answers to its own stream, or another node's requests, got there.
  const auto& chains = snapshot.facts(link.to.port.node).administration.chains;
  const bool filters = chains && any(*chains, [](const FilterChain& chain) { return chain.hook == "input"; });
  return filters && any(snapshot.links, [&](const LinkTrial& other) {
           return other.passed() && !other.seen_as && (other.from == link.to || other.to == link.to);
         });
}

}  // namespace

bool matters_to_jobs(const Fabric& fabric, const LinkTrial& link) {
  if (!fabric.serves_all_libraries()) return true;
  return fabric.cabling.role_of(link.from.port) == Network::fabric;
}

std::vector<Port> ends_without_route(const Fabric& fabric, const LinkTrial& link) {
  std::vector<Port> ends;
  const auto consider = [&](const Port& port, const std::string& exit) {
    // The kernel names no exit where it has no route, and an end that never ran has named none either.
    const bool unrouted = exit.empty() ? link.failed_connect.has_value()
                                       : fabric.cabling.role_of({port.node, exit}) != Network::fabric;
    if (unrouted) ends.push_back(port);
  };
  consider(link.from.port, link.left_by);
  consider(link.to.port, link.replied_by);
  return ends;
}

std::vector<Block> find_blocks(const Snapshot& snapshot, const Fabric& fabric) {
  std::set<std::pair<NodeId, bool>> open_to_ipv4;
  for (const LinkTrial& link : snapshot.links) {
    if (link.passed() && !link.to.address.is_v6())
      open_to_ipv4.insert({{link.to.port.node, false}, {link.from.port.node, true}});
  }
  std::vector<Block> blocks;
  for (const LinkTrial& link : snapshot.links) {
    if (!link.failed_connect || !snapshot.is_live(link.from.port.node) ||
        !snapshot.is_live(link.to.port.node))
      continue;
    if (!matters_to_jobs(fabric, link)) continue;
    const bool outbound = link.failed_connect->held_back;
    // Where the request arrived and the answer was lost, the stream the other way says whose filter it is.
    if (!outbound && (link.failed_connect->request_arrived || !reached_the_node(snapshot, fabric, link)))
      continue;
    const Block block{outbound ? link.from.port.node : link.to.port.node, outbound, &link};
    // No job uses link-local IPv6, so a filter for that alone is harmless.
    if (!link.to.address.needs_scope() || !open_to_ipv4.contains({block.node, outbound}))
      blocks.push_back(block);
  }
  return blocks;
}

bool reached_a_stranger(const Snapshot& snapshot, const LinkTrial& link) {
  return link.failed_connect && !link.failed_connect->login_answers &&
         !link.failed_connect->neighbour.empty() && link.left_by == link.from.port.interface &&
         !any(snapshot.facts(link.to.port.node).interfaces,
              [&](const Interface& port) { return port.mac == link.failed_connect->neighbour; });
}

std::vector<LinkTrial> with_smaller_packets(const Snapshot& snapshot, const LinkTrial& link) {
  std::vector<LinkTrial> trials;
  if (!link.stalled || link.packet_bytes > 0 || link.pinned) return trials;
  for (const int bytes : kUsualMtus) {
    if (bytes < std::min(snapshot.interface(link.from.port).mtu, snapshot.interface(link.to.port).mtu)) {
      trials.push_back({.from = link.from, .to = link.to, .packet_bytes = bytes});
    }
  }
  return trials;
}

int largest_packet_passed(const Snapshot& snapshot, const Fabric& fabric, const LinkTrial& link) {
  int largest = 0;
  for (const LinkTrial& wanted : with_smaller_packets(snapshot, link)) {
    const LinkTrial* result = fabric.links.find(wanted);
    if (result == nullptr || !result->passed()) return largest;
    largest = wanted.packet_bytes;
  }
  return largest;
}

std::vector<Port> closed_gateways(const Snapshot& snapshot, const Fabric& fabric) {
  std::vector<Port> ports;
  for (const Rail& rail : fabric.rails) {
    if (!rail.routed || rail.network != Network::fabric || rail.state != RailState::failing) continue;
    for (const NodeId node : fabric.nodes) {
      for (const Endpoint& peer : rail.members) {
        const Route* route = snapshot.facts(node).route_to(peer.address);
        if (route == nullptr || !route->gateway) continue;
        for (const NodeId other : fabric.nodes) {
          const Interface* gateway = snapshot.facts(other).interface_with(*route->gateway);
          if (gateway != nullptr && other != peer.port.node && gateway->forwards == false)
            add_once(ports, {other, gateway->name});
        }
      }
    }
  }
  return ports;
}

}  // namespace allclear
