#include "topology/hearing_groups.h"

#include <numeric>
#include <set>

#include "base/lists.h"
#include "topology/shared_networks.h"

namespace allclear {
namespace {

class DisjointSets {
 public:
  explicit DisjointSets(size_t count) : parent_(count) { std::iota(parent_.begin(), parent_.end(), 0); }

  size_t root(size_t item) {
    while (parent_[item] != item) {
      parent_[item] = parent_[parent_[item]];
      item = parent_[item];
    }
    return item;
  }
  void unite(size_t a, size_t b) { parent_[root(a)] = root(b); }

 private:
  std::vector<size_t> parent_;
};

// The port that a probe reached. Linux answers for any of its addresses on any port, so this need not be the
// one that was aimed at. A remembered answer may be from before a cable was moved; it counts only where a
// packet filter leaves nothing better.
std::optional<Port> port_reached(const Snapshot& snapshot, const Probe& probe,
                                 const std::set<Port>& unfiltered) {
  if (!probe.arrived_on.empty()) return Port{probe.to.node, probe.arrived_on};
  if (probe.answered_by.empty()) return std::nullopt;
  const auto owners = filtered(candidate_ports(snapshot.facts(probe.to.node)),
                               [&](const Interface* port) { return port->mac == probe.answered_by; });
  // VLANs share their parent's MAC.
  const bool aimed_at = any(owners, [&](const Interface* port) { return port->name == probe.to.interface; });
  if (!aimed_at && owners.size() != 1) return std::nullopt;
  const Port answered = aimed_at ? probe.to : Port{probe.to.node, owners[0]->name};
  if (unfiltered.contains(answered) && !probe.answer_fresh) return std::nullopt;
  return answered;
}

}  // namespace

HearingGroups::HearingGroups(const Snapshot& snapshot) {
  std::vector<Port> ports;
  for (const NodeId node : network_nodes(snapshot)) {
    for (const Interface* port : candidate_ports(snapshot.facts(node))) {
      if (places_.emplace(Port{node, port->name}, ports.size()).second) ports.push_back({node, port->name});
    }
  }
  std::set<Port> unfiltered;
  for (const ProbeRound& round : snapshot.probe_rounds) {
    for (const Probe& probe : round.probes) {
      if (!probe.arrived_on.empty()) unfiltered.insert({probe.to.node, probe.arrived_on});
    }
  }
  // A node that has gone since still shows that its two neighbours share a wire.
  std::map<Port, size_t> everyone = places_;
  std::vector<std::pair<size_t, size_t>> crossings;
  const auto place = [&](const Port& port) {
    return everyone.try_emplace(port, everyone.size()).first->second;
  };
  for (const ProbeRound& round : snapshot.probe_rounds) {
    for (const Probe& probe : round.probes) {
      const auto reached = port_reached(snapshot, probe, unfiltered);
      if (!reached) continue;
      const size_t from = place(probe.from);
      crossings.emplace_back(from, place(*reached));
    }
  }
  DisjointSets sets(everyone.size());
  for (const auto& [from, to] : crossings) sets.unite(from, to);

  std::map<size_t, size_t> group_of_root;
  for (size_t i = 0; i < ports.size(); ++i) {
    const size_t group = group_of_root.emplace(sets.root(i), groups_.size()).first->second;
    if (group == groups_.size()) groups_.emplace_back();
    groups_[group].push_back(ports[i]);
    places_[ports[i]] = group;
  }
}

std::optional<size_t> HearingGroups::group_of(const Port& port) const {
  const auto found = places_.find(port);
  return found == places_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace allclear
