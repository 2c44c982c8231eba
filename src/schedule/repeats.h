#pragma once

#include "model/trials.h"

namespace allclear {

// Whether a trial failed by silence alone. One pause of a node or a switch does that too, and the experiment
// that follows would then pass and seem to prove a cause. So such a trial first runs again, unchanged.
// Those with a pinned port or smaller packets don't, and wrong data is never excused.
bool deserves_repeat(const LinkTrial& trial);
bool deserves_repeat(const RdmaTrial& trial);

// A repeat that fails too leaves the first failure standing. One whose data arrived changed replaces it, and
// only one that passes excuses it.
template <typename Trial>
void settle_with_repeat(Trial& failed, Trial repeat) {
  if (!repeat.error.empty()) return;
  if (repeat.passed()) repeat.first_error = failed.error;
  failed = std::move(repeat);
}

}  // namespace allclear
