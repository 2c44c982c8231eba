#include "topology/rail_crossings.h"

#include "base/lists.h"
#include "topology/rdma_cards.h"

namespace allclear {
namespace {

// More failures between two nodes have another cause than a swap, and each write takes two processes.
constexpr size_t kMaxSwappedPorts = 4;
constexpr size_t kMaxSwapTrials = 48;

RdmaTrial redirected(const RdmaTrial& write, const RdmaEnd& to) {
  return {.from = write.from, .to = to, .buffer_bytes = write.buffer_bytes, .path = write.path};
}

}  // namespace

std::optional<RdmaTrial> write_across_rails(const Snapshot& snapshot, const RdmaFabric& rdma) {
  if (rdma.mesh || rdma.chosen.empty()) return std::nullopt;
  std::vector<const RdmaRail*> working;
  for (const RdmaRail& rail : rdma.rails) {
    if (rail.state == RailState::working && rail.members.size() == rdma.chosen.size())
      working.push_back(&rail);
  }
  if (working.size() < 2) return std::nullopt;
  const RdmaTrial& along = *rdma.results_of(*working.front()).front();
  if (gpu_places(snapshot.facts(along.from.node)).size() < 2) return std::nullopt;
  return redirected(along, working.back()->on(along.to.node)->end);
}

bool rails_are_isolated(const Snapshot& snapshot, const RdmaFabric& rdma) {
  const auto wanted = write_across_rails(snapshot, rdma);
  const RdmaTrial* result = wanted ? rdma.find(*wanted) : nullptr;
  return result != nullptr &&
         (result->stage == RdmaStage::connect || result->stage == RdmaStage::small_write);
}

std::vector<SwapTrial> swap_trials(const RdmaFabric& rdma) {
  std::map<std::pair<NodeId, NodeId>, std::vector<const RdmaTrial*>> lost;
  for (const RdmaRail& rail : rdma.rails) {
    // On Ethernet, the probes have shown already where each cable leads.
    if (rail.state != RailState::failing || !rail.is_infiniband()) continue;
    for (const RdmaTrial* write : rdma.results_of(rail)) {
      if (write->stage == RdmaStage::small_write) lost[{write->from.node, write->to.node}].push_back(write);
    }
  }
  std::vector<SwapTrial> trials;
  for (const auto& [ends, writes] : lost) {
    if (writes.size() > kMaxSwappedPorts || trials.size() >= kMaxSwapTrials) continue;
    for (const RdmaTrial* write : writes) {
      for (const RdmaTrial* other : writes) {
        if (other != write) trials.push_back({write, redirected(*write, other->to)});
      }
    }
  }
  return trials;
}

}  // namespace allclear
