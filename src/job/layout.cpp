#include "job/layout.h"

#include "base/lists.h"
#include "job/rank_launchers.h"

namespace allclear {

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
  // Communication variables have been judged with the rest, and search paths merged with the node's.
  const auto last_word = filtered(request.exported, [](const Variable& variable) {
    return !is_communication_variable(variable.name) && !is_search_path(variable.name);
  });

  std::vector<RankPlace> ranks;
  for (size_t node_rank = 0; node_rank < nodes.size(); ++node_rank) {
    const NodeId node = nodes[node_rank];
    const std::string& directory = snapshot.facts(node).program->directory;
    for (int local = 0; local < ranks_on(node); ++local) {
      const auto start =
          join_launchers(request.command, request.scripts, {copies, ranks.size(), master_port});
      if (!start) return start.error();
      SpawnRequest spawn{.arguments = start->command, .changes = start->variables, .directory = directory};
      if (settings.changes.contains(node)) append(spawn.changes, settings.changes.at(node));
      append(spawn.changes, {{"RANK", std::to_string(ranks.size())},
                             {"LOCAL_RANK", std::to_string(local)},
                             {"WORLD_SIZE", std::to_string(world)},
                             {"LOCAL_WORLD_SIZE", std::to_string(ranks_on(node))},
                             {"NODE_RANK", std::to_string(node_rank)},
                             {"MASTER_ADDR", plan.at(nodes[0]).address.text()},
                             {"MASTER_PORT", std::to_string(master_port)},
                             // Python holds its output back when that is a pipe, and a job would seem silent.
                             {"PYTHONUNBUFFERED", "1"}});
      if (!directory.empty()) spawn.changes.push_back({"PWD", directory});
      append(spawn.changes, last_word);
      ranks.push_back({node, std::move(spawn)});
    }
  }
  return ranks;
}

}  // namespace allclear
