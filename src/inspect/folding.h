#pragma once

#include "inspect/jobs.h"

namespace allclear::inspect {

// Ranks that stand at the same line of the user's code, and do the same there.
struct Fold {
  Ranks ranks;
  std::string doing;           // "in all_reduce 48", "asleep".
  const Spot* spot = nullptr;  // The first rank's.
  double share = 0;            // Of all ranks' time.
};

// For a job that stands still, each rank is in one fold, and the rare ones come last.
// For one that moves, the folds are the lines that take most time.
std::vector<Fold> fold_ranks(const Job& job);

}  // namespace allclear::inspect
