#pragma once

#include <map>

#include "model/snapshot.h"
#include "topology/devices.h"

namespace allclear {

// Ports that hear each other without a router.
struct Segment {
  Network role = Network::fabric;  // Fabric if any of its rails is.
  std::vector<Port> ports;
  NodeIds nodes;
};

struct Cabling {
  std::vector<Segment> segments;  // The fabric's first.
  std::vector<Port> unheard;      // Live, and no other node's port was found on their wire.
  std::map<Port, size_t> places;  // In `segments`.
  std::map<Port, Network> roles;  // Of the ports of both lists, and of all rails.

  [[nodiscard]] const Segment* segment_of(const Port& port) const;
  // Tunnels and other ports that were never probed count as management.
  [[nodiscard]] Network role_of(const Port& port) const;
};

// The segments that the probes have shown. They have no roles yet.
Cabling map_cabling(const Snapshot& snapshot);

}  // namespace allclear
