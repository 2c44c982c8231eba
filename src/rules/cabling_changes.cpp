#include <set>

#include "rules/changes.h"

namespace allclear {
namespace {

// The segments of one check, cut down to the nodes that both checks have, and numbered as in the later one.
class Wires {
 public:
  Wires(const Cabling& cabling, const std::map<NodeId, NodeId>& numbers) {
    for (const Segment& segment : cabling.segments) {
      std::vector<Port> ports;
      for (const Port& port : segment.ports) {
        if (numbers.contains(port.node)) ports.push_back({numbers.at(port.node), port.interface});
      }
      if (nodes_of(ports).size() < 2) continue;
      for (const Port& port : ports) places[port] = segments.size();
      segments.push_back(ports);
    }
  }

  // "eth1 of node2"
  [[nodiscard]] std::string peers_of(const Port& port, const Situation& situation) const {
    if (!places.contains(port)) return "no other node";
    const auto peers =
        filtered(segments[places.at(port)], [&](const Port& other) { return other.node != port.node; });
    return listed(mapped(peers, [&](const Port& peer) { return situation.name(peer); }), 2);
  }

  std::vector<std::vector<Port>> segments;
  std::map<Port, size_t> places;
};

// A segment is the same one if most of its ports, then and now, are. So one port that leaves a switch is one
// change, and not one for each that stayed.
std::set<Port> ports_in_place(const Wires& before, const Wires& after) {
  std::map<std::pair<size_t, size_t>, std::vector<Port>> overlaps;
  for (const auto& [port, old] : before.places) {
    if (after.places.contains(port)) overlaps[{old, after.places.at(port)}].push_back(port);
  }
  std::set<Port> in_place;
  for (const auto& [segments, ports] : overlaps) {
    const size_t larger =
        std::max(before.segments[segments.first].size(), after.segments[segments.second].size());
    if (2 * ports.size() > larger) in_place.insert(ports.begin(), ports.end());
  }
  return in_place;
}

}  // namespace

std::vector<Change> cabling_changes(const Situation& before, const Situation& after,
                                    const std::vector<SameNode>& nodes) {
  std::map<NodeId, NodeId> old_numbers;
  std::map<NodeId, NodeId> new_numbers;
  for (const SameNode& node : nodes) {
    old_numbers[node.before] = node.after;
    new_numbers[node.after] = node.after;
  }
  const Wires old_wires(before.fabric.cabling, old_numbers);
  const Wires new_wires(after.fabric.cabling, new_numbers);
  const std::set<Port> in_place = ports_in_place(old_wires, new_wires);
  std::map<Port, size_t> cabled = old_wires.places;
  cabled.insert(new_wires.places.begin(), new_wires.places.end());

  std::vector<Change> changes;
  for (const auto& entry : cabled) {
    const Port& port = entry.first;
    if (in_place.contains(port)) continue;
    Change change{.node = after.snapshot.name(port.node),
                  .what = "cabling of " + port.interface,
                  .before = old_wires.peers_of(port, after),
                  .after = new_wires.peers_of(port, after),
                  .loss = new_wires.places.contains(port) ? Loss::none : Loss::hardware};
    if (change.before != change.after) changes.push_back(change);
  }
  return changes;
}

}  // namespace allclear
