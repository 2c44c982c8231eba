#include "inspect/missing_ranks.h"

#include "inspect/phrases.h"

namespace allclear::inspect {
namespace {

bool is_connected_elsewhere(const Job& job, const Inspection& inspection) {
  std::set<IpAddress> known;
  for (const NodeLook& look : inspection.looks) {
    const auto& facts = inspection.cluster.nodes.at(look.node).facts;
    if (!facts) continue;
    for (const Interface& interface : facts->interfaces) {
      for (const Cidr& address : interface.addresses) known.insert(address.ip);
    }
  }
  return any(job.ranks, [&](const Rank& rank) {
    return any(rank.look->sockets, [&](const SocketLook& socket) {
      return !socket.remote.is_loopback() && !known.contains(socket.remote);
    });
  });
}

}  // namespace

std::optional<JobFinding> find_missing_ranks(const Job& job, const Inspection& inspection) {
  if (job.missing.empty()) return std::nullopt;
  std::map<NodeId, int> lacking;  // Against what the launcher says that it started there.
  for (const Rank& rank : job.ranks) {
    const auto entry = lacking.try_emplace(rank.node->node, rank.look->identity.local_size.value_or(0)).first;
    --entry->second;
  }
  NodeIds nodes;
  int64_t explained = 0;
  for (const auto& [node, count] : lacking) {
    if (count > 0) nodes.push_back(node);
    explained += std::max(count, 0);
  }
  const bool is_certain = explained >= std::ssize(job.missing);
  if (!is_certain) {
    // They may have had a node to themselves, if one that was looked at has none now.
    nodes.clear();
    for (const NodeLook& look : inspection.looks) {
      if (!lacking.contains(look.node) && look.closed_processes == 0) nodes.push_back(look.node);
    }
    const bool saw_all_nodes = inspection.looks.size() == inspection.cluster.nodes.size();
    if (nodes.empty() || !saw_all_nodes || is_connected_elsewhere(job, inspection)) return std::nullopt;
  }
  const Ranks waiters = job.with(Conduct::waits);
  const bool never_came =
      all(waiters, [](const Rank* rank) { return rank->spot().wait == FrameRole::joining; });
  const char* gone = job.missing.size() == 1 ? "has gone" : "have gone";
  const char* fate = never_came ? "never joined the job" : gone;
  return JobFinding{
      .finding =
          {.cause = never_came ? "rank-missing" : "rank-died",
           .severity = Severity::error,
           .confidence = is_certain ? Confidence::observed : Confidence::likely,
           .nodes = nodes.size() <= job.missing.size() ? nodes : NodeIds{},
           .summary = fmt::format("{} {}: no such process runs on these nodes.",
                                  capitalised(numbers_text(job.missing)), fate),
           .evidence = {waiters_text(waiters)},
           .fix = {"See in the job's output how it ended, or why it didn't start: allclear explain LOG"}},
      .ranks = job.missing};
}

}  // namespace allclear::inspect
