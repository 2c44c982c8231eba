#pragma once

#include "model/snapshot.h"
#include "model/tuning.h"

namespace allclear {

// A result of `bench --tune`, with the library and the hardware of the snapshot's live nodes.
TunedCluster tuning_for(const Snapshot& snapshot, Engine engine, const std::vector<Variable>& settings);

// Puts those into the snapshot's request that were found with what its nodes have now, and a notice for each.
void apply_tunings(const std::vector<TunedCluster>& stored, Snapshot& snapshot);

}  // namespace allclear
