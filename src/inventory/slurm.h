#pragma once

#include <map>
#include <string>

namespace allclear {

// From the output of `scontrol --details show job`: how many GPUs the job has on each node. Empty if it asked
// for none, or by node, because a step then gets them all by itself.
std::map<std::string, int> slurm_gpus_by_node(std::string_view job);

}  // namespace allclear
