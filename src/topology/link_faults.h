#pragma once

#include "topology/fabric.h"

namespace allclear {

// Why streams failed, as far as further streams and both kernels' evidence tell.

// False for a stream over the management network, where the fabric serves every library.
bool matters_to_jobs(const Fabric& fabric, const LinkTrial& link);

// Of a stream over a routed fabric rail: the ends whose kernel sends it off the fabric, or nowhere.
std::vector<Port> ends_without_route(const Fabric& fabric, const LinkTrial& link);

// A packet filter at `node` stopped the connection.
struct Block {
  NodeId node = 0;
  bool outbound = false;
  const LinkTrial* link = nullptr;
};
std::vector<Block> find_blocks(const Snapshot& snapshot, const Fabric& fabric);

// Whether the address that a stream went to is answered for by a machine that is not that node.
bool reached_a_stranger(const Snapshot& snapshot, const LinkTrial& link);

// After a stream has stalled: the same in smaller packets.
std::vector<LinkTrial> with_smaller_packets(const Snapshot& snapshot, const LinkTrial& link);
// The largest of those that passed, or 0.
int largest_packet_passed(const Snapshot& snapshot, const Fabric& fabric, const LinkTrial& link);

// Ports that other nodes route through, and that don't forward.
std::vector<Port> closed_gateways(const Snapshot& snapshot, const Fabric& fabric);

}  // namespace allclear
