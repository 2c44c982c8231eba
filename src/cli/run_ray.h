#pragma once

#include "cli/run.h"
#include "job/ray.h"

namespace allclear {

// Starts Ray, runs the user's command once beside its head, and ends it all. Returns what run_job does.
int run_under_ray(Cluster& cluster, const RayLayout& layout, Relay& relay, Supervision supervision);

}  // namespace allclear
