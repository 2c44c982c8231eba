#pragma once

#include "topology/fabric.h"

namespace allclear {

// Every pair of `count` things, in rounds in which none occurs twice: count - 1 rounds, or count if that is
// odd.
std::vector<std::vector<std::pair<size_t, size_t>>> round_robin(size_t count);

// The streams of --all-pairs over the chosen rails, round after round.
std::vector<LinkTrial> all_pair_streams(const Fabric& fabric);

// The slowest rail from one node to another, in bits per second; 0 where a stream failed. A repetition counts
// if it was faster.
std::map<std::pair<NodeId, NodeId>, double> pair_rates(const Fabric& fabric);

// Those that were far slower than most, though no processor was short: each once more.
std::vector<LinkTrial> slow_pairs_again(const Fabric& fabric);

}  // namespace allclear
