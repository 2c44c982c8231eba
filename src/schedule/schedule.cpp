#include "schedule/schedule.h"

#include "schedule/collective_schedule.h"
#include "schedule/link_schedule.h"
#include "schedule/pair_sweeps.h"
#include "schedule/probing.h"
#include "topology/shared_networks.h"

namespace allclear {
namespace {

template <typename Trial>
std::deque<Step> as_steps(Batches<Trial> batches) {
  return {std::make_move_iterator(batches.begin()), std::make_move_iterator(batches.end())};
}

// Those that can be chosen without knowing each other's results.
std::deque<Step> next_steps(const Snapshot& snapshot, const Fabric& fabric, Depth depth) {
  if (auto links = next_rail_links(snapshot, fabric, depth); !links.empty())
    return as_steps(std::move(links));
  if (auto round = next_pair_sweeps(fabric, depth)) return {std::move(*round)};
  if (auto links = next_follow_ups(snapshot, fabric, depth); !links.empty()) return {std::move(links)};
  if (auto writes = next_rdma_links(snapshot, fabric, depth); !writes.empty())
    return as_steps(std::move(writes));
  if (depth != Depth::proof) return {};
  if (auto step = next_engine_step(snapshot, extend_to_all_nodes(snapshot, fabric)))
    return {std::move(*step)};
  return {};
}

}  // namespace

std::optional<Step> Scheduler::next(const Snapshot& snapshot) {
  if (!wiring_ || wiring_->nodes != network_nodes(snapshot)) {
    chosen_.clear();
    if (auto round = next_probe_round(snapshot)) return std::move(*round);
    wiring_ = map_wiring(snapshot);
  }
  if (chosen_.empty()) chosen_ = next_steps(snapshot, judge_fabric(snapshot, *wiring_), depth_);
  if (chosen_.empty()) return std::nullopt;
  Step step = std::move(chosen_.front());
  chosen_.pop_front();
  return step;
}

}  // namespace allclear
