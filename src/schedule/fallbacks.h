#pragma once

#include "topology/fabric.h"

namespace allclear {

// The same with nothing of ours, and small. A hang is one of the ways in which it fails, so its time is
// short.
CollectiveTrial trial_as_the_user_would(const CollectiveTrial& passed);

// If TCP works and the deciding library doesn't, the plan may be at fault, and not the cluster.
std::optional<CollectiveTrial> next_fallback(const Snapshot& snapshot, const Fabric& fabric);

}  // namespace allclear
