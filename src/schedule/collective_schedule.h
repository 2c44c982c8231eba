#pragma once

#include "schedule/schedule.h"

namespace allclear {

inline constexpr int64_t kSmallestTrialBytes = int64_t{1} << 20;

// With the planned settings, for an engine that can run on this fabric.
CollectiveTrial planned_trial(const Snapshot& snapshot, const Fabric& fabric, Engine engine);

// The planned collectives; then what tells why one failed or was slow; then those with the user's own
// settings.
std::optional<Step> next_engine_step(const Snapshot& snapshot, const Fabric& fabric);

}  // namespace allclear
