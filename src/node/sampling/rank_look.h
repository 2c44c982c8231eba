#pragma once

#include "node/sampling/elfutils.h"
#include "node/sampling/rank_finder.h"

namespace allclear {

// Samples a rank and its children until `end`, by the wall clock. Its sockets are left to the caller.
// It may stop threads, so it belongs in a process of its own, whose end releases them whatever happens.
RankLook look_at_rank(const FoundRank& found, const Result<Elfutils>& elfutils, bool may_stop, double end);

// What is known of a rank without a look.
RankLook describe_rank(const FoundRank& found);

}  // namespace allclear
