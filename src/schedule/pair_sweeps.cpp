#include "schedule/pair_sweeps.h"

#include "base/lists.h"

namespace allclear {
namespace {

// A launch should start quickly.
constexpr size_t kMaxNodesSweptAtLaunch = 16;
constexpr size_t kStreamsAtOnce = 16;

bool has_passed(const LinkTrial* link) { return link->passed(); }

// The ring has tried the offset 1.
std::vector<size_t> offsets_for(size_t members) {
  std::vector<size_t> offsets;
  const bool is_sampled = members > kMaxNodesWithAllPairs;
  for (size_t offset = 2; offset < members; offset += is_sampled ? offset : 1) offsets.push_back(offset);
  return offsets;
}

// Where some streams have failed, the sweep shows whose fault that is.
bool deserves_sweep(const Fabric& fabric, const Rail& rail, Depth depth) {
  if (rail.sweep != nullptr || rail.members.size() < 3) return false;
  const bool is_fallback = !fabric.common.empty() && fabric.common[0].members == rail.members;
  if (rail.network != Network::fabric && !is_fallback) return false;
  if (depth == Depth::plan)
    return rail.members.size() <= kMaxNodesSweptAtLaunch && all(rail.streams, has_passed);
  return any(rail.streams, has_passed);
}

}  // namespace

std::optional<ProbeRound> next_pair_sweeps(const Fabric& fabric, Depth depth) {
  ProbeRound round{.goal = ProbeGoal::all_pairs};
  for (const Rail& rail : fabric.rails) {
    if (deserves_sweep(fabric, rail, depth))
      round.sweeps.push_back({.members = rail.members, .offsets = offsets_for(rail.members.size())});
  }
  if (round.sweeps.empty()) return std::nullopt;
  return round;
}

std::vector<LinkTrial> streams_for_unconnected(const Fabric& fabric) {
  std::vector<LinkTrial> wanted;
  for (const Rail& rail : fabric.rails) {
    // One failure is enough to confirm the sweep. While all pass, it was a pause, and each pair is tried
    // again.
    if (rail.sweep == nullptr || !all(rail.all_streams(), has_passed)) continue;
    const size_t count = std::min(rail.sweep->unconnected.size(), rail.pair_streams.size() + kStreamsAtOnce);
    for (size_t i = 0; i < count; ++i) {
      const EndpointPair& pair = rail.sweep->unconnected[i];
      wanted.push_back({.from = pair.from, .to = pair.to});
    }
  }
  return wanted;
}

}  // namespace allclear
