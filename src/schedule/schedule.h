#pragma once

#include <deque>
#include <variant>

#include "topology/fabric.h"

namespace allclear {

// Trials that run at the same time. Among links, no node sends or receives twice.
using Step = std::variant<ProbeRound, std::vector<LinkTrial>, std::vector<RdmaTrial>,
                          std::vector<DeviceTrial>, CollectiveTrial>;

enum class Depth {
  plan,   // Only as much as the settings need: links are opened but not timed, and no collective runs.
  links,  // They are timed too.
  proof
};

// Chooses the trials of one snapshot as it grows. What it remembers only saves time, and goes when a node
// does.
class Scheduler {
 public:
  explicit Scheduler(Depth depth) : depth_(depth) {}

  // What to try next, given all that has been seen. None once nothing is left to learn.
  std::optional<Step> next(const Snapshot& snapshot);

 private:
  Depth depth_;
  std::optional<Wiring> wiring_;
  std::deque<Step> chosen_;
};

// The same for a single question.
inline std::optional<Step> next_step(const Snapshot& snapshot, Depth depth = Depth::proof) {
  return Scheduler(depth).next(snapshot);
}

}  // namespace allclear
