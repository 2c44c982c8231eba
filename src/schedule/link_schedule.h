#pragma once

#include "schedule/schedule.h"

namespace allclear {

// The trials of each batch can run at once.
template <typename Trial>
using Batches = std::vector<std::vector<Trial>>;

// Each gives what hasn't run yet, or nothing.
// The rings of the rails, and the gauges that settle their roles.
Batches<LinkTrial> next_rail_links(const Snapshot& snapshot, const Fabric& fabric, Depth depth);
// One batch of the streams that tell why others failed or were slow, or of those of --all-pairs.
std::vector<LinkTrial> next_follow_ups(const Snapshot& snapshot, const Fabric& fabric, Depth depth);
// The rings of the RDMA rails; then the writes that tell why some failed or were slow.
Batches<RdmaTrial> next_rdma_links(const Snapshot& snapshot, const Fabric& fabric, Depth depth);

// Streams over IPv6 link-local addresses, for fabric ports that no rail's stream has crossed.
std::vector<LinkTrial> bare_wire_links(const Snapshot& snapshot, const Fabric& fabric,
                                       const Segment& segment);

}  // namespace allclear
