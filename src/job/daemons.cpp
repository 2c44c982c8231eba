#include "job/daemons.h"

namespace allclear {
namespace {

constexpr double kDaemonCountSeconds = 1;

// They end by themselves, a moment after their ranks.
bool is_part_of_launcher(const std::string& name) {
  const auto is_prefix = [&](const char* prefix) { return name.starts_with(prefix); };
  return name == "exe" ||
         any(std::array{"allclear", "orte", "prte", "mpirun", "mpiexec", "hydra_", "pmi_proxy"}, is_prefix);
}

}  // namespace

Strings describe_daemons(Cluster& cluster) {
  std::vector<Connection*> connections;
  for (NodeId node = 0; node < cluster.size(); ++node) {
    connections.push_back(&cluster.node(node));
    connections.back()->sweep(0);
  }
  const auto has_answered = [](const Connection* each) { return !each->is_ready() || each->survivors(); };
  cluster.wait([&] { return all(connections, has_answered); }, Deadline::in(kDaemonCountSeconds));

  Strings nodes;
  Strings names;
  for (const Connection* connection : connections) {
    for (const std::string& name : filtered(connection->strays(), std::not_fn(is_part_of_launcher))) {
      add_once(names, name);
      add_once(nodes, connection->host().name);
    }
  }
  if (names.empty()) return {};
  Strings lines = {
      fmt::format("ending the daemons that the job left on {}: {}", listed(nodes), listed(names))};
  if (has(names, "raylet"))
    lines.emplace_back("to run a command under Ray, use: allclear run --ray -- COMMAND");
  return lines;
}

}  // namespace allclear
