#pragma once

#include "model/finding.h"
#include "model/snapshot.h"

namespace allclear {

// A finding for each node that couldn't be reached, with its fix, and nothing else.
Diagnosis diagnose_unreached(const Snapshot& snapshot);

}  // namespace allclear
