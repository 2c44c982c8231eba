#pragma once

#include "cluster/cluster.h"
#include "job/layout.h"

namespace allclear {

// How to start Ray on each node, and the user's command beside its head.
struct RayLayout {
  std::vector<RankPlace> nodes;  // The head first.
  RankPlace driver;
  std::string directory;  // Ray's sockets and logs, at this path on every node.
};

// `secret` is random, and keeps strangers out of the cluster. `name` tells it from other clusters. Pure.
RayLayout lay_out_ray(const Snapshot& snapshot, const Plan& plan, const JobSettings& settings,
                      const JobRequest& request, const std::string& name, const std::string& secret);

// A warning, or "": the command would leave the Ray cluster unused.
std::string ray_notice(const Strings& command);

// Ray's daemons on all nodes. They descend from the agents, so they can't outlive this command.
class RayCluster {
 public:
  RayCluster(Cluster& cluster, RayLayout layout) : cluster_(cluster), layout_(std::move(layout)) {}

  // Starts the head and then the others, and returns when all have joined.
  Status start();
  [[nodiscard]] bool is_missing() const { return is_missing_; }
  // Ends all processes on the nodes. Ray's directories go too, unless their logs are wanted.
  void stop(bool keep_logs);

 private:
  Status start_nodes(size_t begin, size_t end);

  Cluster& cluster_;
  RayLayout layout_;
  std::vector<Process> starters_;  // They hold the pipes that the daemons write to.
  bool is_missing_ = false;
};

}  // namespace allclear
