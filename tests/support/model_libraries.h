#pragma once

#include "support/model_network.h"

namespace allclear {

// Runs a collective as its library would: each rank reads its own variables, picks its ports by that
// library's rules, and must reach its peers through `network`. If one can't, the trial hangs.
void run_model_collective(const ModelNetwork& network, const std::vector<Node>& nodes,
                          CollectiveTrial& trial);

}  // namespace allclear
