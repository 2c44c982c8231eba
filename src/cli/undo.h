#pragma once

#include "cli/fix.h"

namespace allclear {

// `fix --undo`. It changes no node unless it can do so without harm on all. Returns the exit status.
int undo_repairs(Cluster& cluster, const FixOptions& options);

}  // namespace allclear
