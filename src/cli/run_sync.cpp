#include "cli/run_sync.h"

#include "job/sync.h"

namespace allclear {

Result<std::vector<SyncList>> read_sync_directories(const Strings& directories) {
  std::vector<SyncList> lists;
  for (const std::string& directory : directories) {
    auto list = list_for_sync(directory, working_directory());
    if (!list) return list.error().within("--sync " + shell_quote(directory));
    if (list->files.empty()) remark(fmt::format("--sync {}: it has no files that aren't ignored", directory));
    lists.push_back(std::move(*list));
  }
  return lists;
}

int copy_to_nodes(Cluster& cluster, const std::vector<SyncList>& lists) {
  for (const SyncList& list : lists) {
    const auto copied = sync_files(cluster, list);
    cluster.pause_showing_activity();
    if (cluster.interruption() != 0) return -cluster.interruption();
    if (!copied) return complain(copied.error().within("--sync " + list.directory), kExitFailed);
    for (const std::string& line : *copied) remark(line);
  }
  return 0;
}

int copy_outside_containers(Hosts hosts, const TargetOptions& target, const std::vector<SyncList>& lists) {
  if (lists.empty()) return 0;
  for (Host& host : hosts) host.access = {.srun = host.access.srun, .slurm_gpus = host.access.slurm_gpus};
  return with_cluster(hosts, cluster_options(target),
                      [&](Cluster& cluster) { return copy_to_nodes(cluster, lists); });
}

}  // namespace allclear
