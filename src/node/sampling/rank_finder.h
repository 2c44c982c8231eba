#pragma once

#include "base/process_table.h"
#include "model/inspection.h"

namespace allclear {

struct FoundRank {
  ProcessEntry entry;
  RankIdentity identity;
  RankLibraries libraries;
  Strings arguments;
  std::vector<ProcessEntry> children;  // At any depth.
};

struct FoundJobs {
  std::vector<FoundRank> ranks;
  std::vector<WaitingLauncher> launchers;
  int closed_processes = 0;
};

// The ranks on this node, whoever started them. A rank is a process that has joined a communication library,
// or that bears a launcher's marks and is yet to. With `below`, only that process's descendants count.
FoundJobs find_ranks(const std::vector<ProcessEntry>& table, std::optional<pid_t> below);

}  // namespace allclear
