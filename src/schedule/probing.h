#pragma once

#include "model/snapshot.h"

namespace allclear {

// The next probes for finding which port hears which, and then the questions about routes; none once both are
// known. Their number over all rounds is linear in the number of ports: all pairs would overflow the
// neighbour tables.
std::optional<ProbeRound> next_probe_round(const Snapshot& snapshot);

}  // namespace allclear
