#pragma once

#include "schedule/schedule.h"

// A ring of streams tries each port, but not each pair. So every pair also opens a connection.
namespace allclear {

// Beyond this many members, each connects only to those 2, 4, 8... places after it.
inline constexpr size_t kMaxNodesWithAllPairs = 64;

// For the rails that haven't had one, or none.
std::optional<ProbeRound> next_pair_sweeps(const Fabric& fabric, Depth depth);

// Streams for the pairs that didn't connect. They confirm it, and gather the evidence.
std::vector<LinkTrial> streams_for_unconnected(const Fabric& fabric);

}  // namespace allclear
