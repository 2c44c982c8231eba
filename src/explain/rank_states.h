#pragma once

#include "explain/evidence.h"

// Turns what a log says about its ranks into the input of find_holdup().
namespace allclear::explain {

struct RankStates {
  std::vector<Group> groups;
  Lines witnesses;  // What each state's `witness` indexes.
};

// From the timeouts that PyTorch's watchdog and Gloo report.
RankStates states_from_timeouts(const Evidence& evidence);
// From the calls that the ranks report under TORCH_DISTRIBUTED_DEBUG=DETAIL.
RankStates states_from_fingerprints(const Evidence& evidence);
// From RAS's text, which names only the minority. The other ranks get negative numbers.
RankStates states_from_ras(const Evidence& evidence);
// From py-spy's dumps. A process whose rank is unknown gets a negative number.
RankStates states_from_stacks(const Evidence& evidence);

}  // namespace allclear::explain
