#include "topology/cabling.h"

#include "base/lists.h"
#include "topology/hearing_groups.h"

namespace allclear {

const Segment* Cabling::segment_of(const Port& port) const {
  const auto found = places.find(port);
  return found == places.end() ? nullptr : &segments[found->second];
}

Network Cabling::role_of(const Port& port) const {
  const auto found = roles.find(port);
  return found == roles.end() ? Network::management : found->second;
}

Cabling map_cabling(const Snapshot& snapshot) {
  Cabling cabling;
  const HearingGroups groups(snapshot);
  for (const std::vector<Port>& group : groups.groups()) {
    NodeIds nodes = mapped(group, [](const Port& port) { return port.node; });
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    if (nodes.size() > 1) {
      cabling.segments.push_back({.ports = group, .nodes = nodes});
    } else {
      append(cabling.unheard, group);
    }
  }
  for (size_t i = 0; i < cabling.segments.size(); ++i) {
    for (const Port& port : cabling.segments[i].ports) cabling.places[port] = i;
  }
  return cabling;
}

}  // namespace allclear
