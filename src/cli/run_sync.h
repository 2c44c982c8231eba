#pragma once

#include "cli/run.h"
#include "job/sync_list.h"

// The steps of `run --sync`. Those that return a number have said what went wrong, and give the exit status.
namespace allclear {

// Before any login, as reading may take longer than the agents would wait.
Result<std::vector<SyncList>> read_sync_directories(const Strings& directories);

int copy_to_nodes(Cluster& cluster, const std::vector<SyncList>& lists);

// For --image, through logins of its own: the files must be there to be mounted, and belong to the user.
int copy_outside_containers(Hosts hosts, const TargetOptions& target, const std::vector<SyncList>& lists);

}  // namespace allclear
