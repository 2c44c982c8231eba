#pragma once

#include <map>

#include "node/sampling/rank_finder.h"

// What goes on around the ranks of a node.
namespace allclear {

// By path. Traffic and trouble of all RDMA ports.
using RdmaCounters = std::map<std::string, int64_t>;
RdmaCounters read_rdma_counters();
void add_rdma_activity(const RdmaCounters& before, const RdmaCounters& later, NodeLook& look);

// Takes that long. It loads NVML, so it belongs in a process of its own.
std::vector<GpuActivity> watch_gpus(double seconds);

std::vector<BusyProcess> busy_neighbours(const std::vector<FoundRank>& ranks,
                                         const std::vector<ProcessEntry>& before,
                                         const std::vector<ProcessEntry>& later, double seconds);

// Of the files that the ranks, or their launchers, write their output to. A pipe is never opened.
// A file system may hang, so it belongs in a process of its own.
std::vector<LogEnd> read_log_ends(const std::vector<FoundRank>& ranks);

}  // namespace allclear
