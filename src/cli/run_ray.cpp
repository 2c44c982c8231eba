#include "cli/run_ray.h"

namespace allclear {

int run_under_ray(Cluster& cluster, const RayLayout& layout, Relay& relay, Supervision supervision) {
  const std::string logs =
      fmt::format("Ray's logs stay in {}/session_latest/logs on each node", layout.directory);
  remark(fmt::format("starting Ray on {}", counted(layout.nodes.size(), "node")));
  RayCluster ray(cluster, layout);
  const Status started = ray.start();
  if (const int signal = cluster.take_interruption()) {
    ray.stop(/*keep_logs=*/false);
    return -signal;
  }
  if (!started) {
    ray.stop(/*keep_logs=*/!ray.is_missing());
    if (ray.is_missing()) return complain(started.error(), kCouldNotStart);
    return complain({started.error().message + "\n" + logs}, kExitFailed);
  }

  remark(fmt::format("Ray is up; running your command on {}", cluster.node(layout.driver.node).host().name));
  // Ray moves a lost node's tasks elsewhere, so only the program can say whether that is the end.
  supervision.workers = mapped(layout.nodes, [](const RankPlace& place) { return place.node; });
  std::erase(supervision.workers, layout.driver.node);
  supervision.at_end = [&](int status) {
    const bool failed = status > 0;
    ray.stop(/*keep_logs=*/failed);
    if (failed) relay.say(logs);
  };
  return run_job(cluster, {layout.driver}, nullptr, relay, supervision);
}

}  // namespace allclear
