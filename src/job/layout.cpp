#include "job/layout.h"

#include "base/lists.h"
#include "job/rank_launchers.h"

namespace allclear {

SpawnRequest spawn_on_node(const Snapshot& snapshot, const JobSettings& settings, NodeId node,
                           const Strings& command) {
  SpawnRequest spawn{.arguments = command, .directory = snapshot.facts(node).program->directory};
  if (settings.changes.contains(node)) spawn.changes = settings.changes.at(node);
  if (!spawn.directory.empty()) spawn.changes.push_back({"PWD", spawn.directory});
  // Python holds its output back when that is a pipe, and a job would seem silent.
  spawn.changes.push_back({"PYTHONUNBUFFERED", "1"});
  return spawn;
}

// Communication variables have been judged with the rest, and search paths merged with the node's.
std::vector<Variable> exports_with_last_word(const JobRequest& request) {
  return filtered(request.exported, [](const Variable& variable) {
    return !is_communication_variable(variable.name) && !is_search_path(variable.name);
  });
}

Result<std::vector<RankPlace>> lay_out_ranks(const Snapshot& snapshot, const Plan& plan,
                                             const JobSettings& settings, const JobRequest& request) {
  const auto ranks_on = [&](NodeId node) {
    return request.per_node.value_or(snapshot.facts(node).accelerators());
  };
  const NodeIds nodes = snapshot.live_nodes();
  std::vector<LauncherNode> copies;
  for (const NodeId node : nodes) {
    const Facts& facts = snapshot.facts(node);
    const LauncherNode copy{facts.accelerators(), facts.value_of("CUDA_VISIBLE_DEVICES"),
                            plan.at(node).address.text()};
    copies.insert(copies.end(), static_cast<size_t>(ranks_on(node)), copy);
  }
  const size_t world = copies.size();
  const int master_port = snapshot.facts(nodes[0]).program->free_port;
  const std::vector<Variable> last_word = exports_with_last_word(request);

  std::vector<RankPlace> ranks;
  for (size_t node_rank = 0; node_rank < nodes.size(); ++node_rank) {
    const NodeId node = nodes[node_rank];
    for (int local = 0; local < ranks_on(node); ++local) {
      const auto start =
          join_launchers(request.command, request.scripts, {copies, ranks.size(), master_port});
      if (!start) return start.error();
      SpawnRequest spawn = spawn_on_node(snapshot, settings, node, start->command);
      append(spawn.changes, start->variables);
      append(spawn.changes, {{"RANK", std::to_string(ranks.size())},
                             {"LOCAL_RANK", std::to_string(local)},
                             {"WORLD_SIZE", std::to_string(world)},
                             {"LOCAL_WORLD_SIZE", std::to_string(ranks_on(node))},
                             {"NODE_RANK", std::to_string(node_rank)},
                             {"MASTER_ADDR", plan.at(nodes[0]).address.text()},
                             {"MASTER_PORT", std::to_string(master_port)}});
      append(spawn.changes, last_word);
      ranks.push_back({node, std::move(spawn)});
    }
  }
  return ranks;
}

}  // namespace allclear
