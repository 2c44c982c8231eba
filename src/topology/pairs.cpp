#include "topology/pairs.h"

#include "base/lists.h"
#include "topology/slow_links.h"

namespace allclear {
namespace {

constexpr double kPairSeconds = 0.3;

LinkTrial repetition_of(const LinkTrial& link) {
  return stream_between(link.from, link.to, kPairSeconds, LinkPurpose::pair_again);
}

}  // namespace

// The last stays where it is, and the others turn around it. With an odd count it is a dummy.
std::vector<std::vector<std::pair<size_t, size_t>>> round_robin(size_t count) {
  const size_t turning = count < 2 ? 0 : count - 1 + count % 2;
  std::vector<std::vector<std::pair<size_t, size_t>>> rounds(turning);
  for (size_t round = 0; round < turning; ++round) {
    if (turning < count) rounds[round].emplace_back(round, turning);
    for (size_t step = 1; step <= turning / 2; ++step)
      rounds[round].emplace_back((round + step) % turning, (round + turning - step) % turning);
  }
  return rounds;
}

std::vector<LinkTrial> all_pair_streams(const Fabric& fabric) {
  std::vector<LinkTrial> streams;
  for (const Rail& rail : fabric.chosen) {
    if (rail.network != Network::fabric) continue;
    for (const auto& round : round_robin(rail.members.size())) {
      for (const auto& [a, b] : round) {
        streams.push_back(stream_between(rail.members[a], rail.members[b], kPairSeconds, LinkPurpose::pair));
        streams.push_back(stream_between(rail.members[b], rail.members[a], kPairSeconds, LinkPurpose::pair));
      }
    }
  }
  return streams;
}

std::map<std::pair<NodeId, NodeId>, double> pair_rates(const Fabric& fabric) {
  std::map<std::pair<NodeId, NodeId>, double> rates;
  for (const LinkTrial& wanted : all_pair_streams(fabric)) {
    const LinkTrial* link = fabric.links.find(wanted);
    if (link == nullptr) continue;
    const LinkTrial* again = fabric.links.find(repetition_of(wanted));
    const double rate = std::max(link->passed() ? link->bits_per_second() : 0,
                                 again != nullptr ? again->bits_per_second() : 0);
    double& least = rates.emplace(std::pair(wanted.from.port.node, wanted.to.port.node), rate).first->second;
    least = std::min(least, rate);
  }
  return rates;
}

std::vector<LinkTrial> slow_pairs_again(const Fabric& fabric) {
  auto results =
      mapped(all_pair_streams(fabric), [&](const LinkTrial& wanted) { return fabric.links.find(wanted); });
  if (results.empty() || has(results, nullptr)) return {};
  const Suspect yardstick{.usual_rate = usual_rate_of(results)};
  return mapped(filtered(results, [&](const LinkTrial* link) { return yardstick.is_slow(*link); }),
                [](const LinkTrial* link) { return repetition_of(*link); });
}

}  // namespace allclear
