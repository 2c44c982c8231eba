#pragma once

#include "topology/rails.h"

// Rails whose ports share no wire. Each node's ports are matched with those of one reference node, by where
// its kernel would send a packet for them. That is only a reason to try: the streams decide.
namespace allclear {

// What to ask the kernels, for the ports that no direct rail takes to all nodes.
std::vector<RouteLookup> route_questions(const Snapshot& snapshot, const std::vector<Rail>& direct);

// Where a snapshot lacks the kernel's answer, the main table stands in.
std::vector<Rail> find_routed_rails(const Snapshot& snapshot, const std::vector<Rail>& direct);

}  // namespace allclear
