#pragma once

#include "cli/options.h"

namespace allclear {

// The pods that are `named`, in that order, and then those of --pods, each with what Kubernetes says about
// it.
Result<Hosts> resolve_pods(const Hosts& named, const TargetOptions& options);

}  // namespace allclear
