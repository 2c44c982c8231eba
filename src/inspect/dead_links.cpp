#include "inspect/blame.h"
#include "inspect/phrases.h"

namespace allclear::inspect {

std::optional<JobFinding> find_dead_link(const Job& job) {
  constexpr size_t kMaxQuotedLinks = 4;
  std::set<std::pair<NodeId, NodeId>> pairs;
  std::map<NodeId, std::string> names;
  Strings evidence;
  for (const Rank& rank : job.ranks) {
    for (const SocketLook& socket : rank.look->sockets) {
      const Rank* peer = socket.unanswered ? job.peer(rank, socket) : nullptr;
      if (peer == nullptr || !pairs.insert(std::minmax(rank.node->node, peer->node->node)).second) continue;
      names[rank.node->node] = rank.node_name;
      names[peer->node->node] = peer->node_name;
      if (evidence.size() == kMaxQuotedLinks) continue;
      evidence.push_back(
          fmt::format("Rank {} sends from {} to rank {} at {} again and again, and nothing is acknowledged.",
                      rank.number, socket.local.text(), peer->number, socket.remote.text()));
    }
  }
  if (pairs.empty()) return std::nullopt;
  // A node that is part of every such pair is the one. With one pair, both are.
  NodeIds nodes = mapped(names, [](const auto& entry) { return entry.first; });
  const NodeIds common = filtered(nodes, [&](NodeId node) {
    return all(pairs, [&](const auto& pair) { return pair.first == node || pair.second == node; });
  });
  if (!common.empty()) nodes = common;
  const Strings culprits = mapped(nodes, [&](NodeId node) { return names.at(node); });
  return JobFinding{
      .finding = {
          .cause = "link-down",
          .severity = Severity::error,
          .confidence = Confidence::likely,
          .nodes = nodes,
          .summary = fmt::format(
              "The job's packets are lost {} {}: a link is down, a filter drops them, or they are too large.",
              nodes.size() == 1 ? "on the way to or from" : "between", listed(culprits)),
          .evidence = evidence,
          .fix = {"Find out which, and what mends it: allclear check " +
                  join(mapped(names, [](const auto& entry) { return shell_quote(entry.second); }), " ")}}};
}

}  // namespace allclear::inspect
