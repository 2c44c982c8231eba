#include "libraries/nodes_alone.h"

#include "base/lists.h"
#include "libraries/ceiling.h"

namespace allclear {
namespace {

// One node's error ends the trial for all, so a node without reports is at fault only if the time ran out.
std::string failure_of(const CollectiveTrial& trial, const CollectiveTrial& own) {
  const RankResult* failed = first(own.ranks, [](const RankResult& rank) { return !rank.error.empty(); });
  if (failed != nullptr) return failed->error;
  if (own.wrong() > 0) return counted(static_cast<size_t>(own.wrong()), "wrong element");
  const bool is_silent = any(own.ranks, [](const RankResult& rank) { return !rank.report; });
  return is_silent && trial.failure == CollectiveFailure::timed_out ? trial.error : "";
}

}  // namespace

std::vector<const CollectiveTrial*> trials_of_each_node(const Snapshot& snapshot, const Fabric& fabric) {
  std::vector<const CollectiveTrial*> trials;
  for (const CollectiveTrial& trial : snapshot.collectives) {
    if (trial.extent != Extent::each_node) continue;
    const NodeIds nodes = mapped(trial.participants, [](const Participant& each) { return each.node; });
    if (nodes == fabric.nodes) trials.push_back(&trial);
  }
  return trials;
}

std::vector<NodeAlone> nodes_alone(const Snapshot& snapshot, const Fabric& fabric) {
  std::map<NodeId, NodeAlone> found;
  for (const CollectiveTrial* trial : trials_of_each_node(snapshot, fabric)) {
    std::map<NodeId, CollectiveTrial> by_node;
    for (const RankResult& rank : trial->ranks) by_node[rank.node].ranks.push_back(rank);
    for (auto& [node, own] : by_node) {
      own.engine = trial->engine;
      NodeAlone& alone = found[node];
      alone.node = node;
      if (alone.failure.empty()) alone.failure = failure_of(*trial, own);
      if (any(own.ranks, [](const RankResult& rank) { return !rank.report; })) continue;
      const Measurement measured = measure(snapshot, fabric, own);
      if (alone.measured && alone.measured->seconds <= measured.seconds) continue;
      alone.measured = measured;
      alone.is_slow = ceiling_within_node(snapshot.facts(node), measured).is_missed_by(measured);
    }
  }
  return mapped(found, [](const auto& entry) { return entry.second; });
}

}  // namespace allclear
