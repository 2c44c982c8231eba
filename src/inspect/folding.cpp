#include "inspect/folding.h"

#include "inspect/movement.h"
#include "inspect/phrases.h"

namespace allclear::inspect {
namespace {

std::string still_doing(const Rank& rank) {
  const bool is_stopped = rank.spot().place->state == ThreadState::stopped;
  return rank.conduct == Conduct::waits && !is_stopped ? "waiting in " + wait_text(rank) : doing_text(rank);
}

std::string moving_doing(const Spot& spot) {
  if (!spot.wait) return spot.is_running() ? "busy" : "asleep";
  if (spot.wait == FrameRole::device) return "waiting for the GPU";
  return spot.operation.empty() ? "waiting" : "waiting in " + spot.operation;
}

}  // namespace

std::vector<Fold> fold_ranks(const Job& job) {
  const bool moves = has_moved(job);
  std::map<std::tuple<std::string, std::string, int>, Fold> folds;
  for (const Rank& rank : job.ranks) {
    const int samples = rank.samples();
    for (const Spot& spot : rank.spots) {
      if (!moves && &spot != rank.spots.data()) break;
      const std::string doing = moves ? moving_doing(spot) : still_doing(rank);
      const CodeFrame* line = spot.location();
      Fold& fold = folds[{doing, line != nullptr ? line->function : "", line != nullptr ? line->line : 0}];
      if (fold.ranks.empty()) fold = {.doing = doing, .spot = &spot};
      if (fold.ranks.empty() || fold.ranks.back() != &rank) fold.ranks.push_back(&rank);
      fold.share +=
          (moves ? static_cast<double>(spot.samples) / samples : 1) / static_cast<double>(job.ranks.size());
    }
  }
  std::vector<Fold> sorted = mapped(folds, [](const auto& entry) { return entry.second; });
  std::ranges::stable_sort(sorted, std::greater(), &Fold::share);
  return sorted;
}

}  // namespace allclear::inspect
