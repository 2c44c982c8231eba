#pragma once

#include "rules/assessment.h"

// What differs between two checks of a cluster: `check --baseline`.
namespace allclear {

enum class Loss {
  none,      // It is better, or merely different.
  software,  // A library has gone, or a rule finds a fault that it didn't find before.
  hardware   // A device, a link or a measured speed is less than it was.
};

struct Change {
  std::string node;  // Empty for the cluster as a whole.
  std::string what;
  std::string before;
  std::string after;
  Loss loss = Loss::none;

  [[nodiscard]] bool is_worse() const { return loss != Loss::none; }
};

struct History {
  std::string date;             // The baseline's.
  std::vector<Change> changes;  // The worse ones first.

  [[nodiscard]] bool is_worse() const { return any(changes, std::mem_fn(&Change::is_worse)); }
};

// A node that answered in both checks.
struct SameNode {
  NodeId before = 0;
  NodeId after = 0;
};

// Only what both checks saw is compared. What has been lost becomes a finding of `now`, and what could not
// be compared is listed there. Fails if the two have no node in common.
Result<History> compare_with_earlier(const Assessment& earlier, Assessment& now);

// These two need the trials of both checks.
std::vector<Change> cabling_changes(const Situation& before, const Situation& after,
                                    const std::vector<SameNode>& nodes);
std::vector<Change> speed_changes(const Situation& before, const Situation& after,
                                  const std::vector<SameNode>& nodes, std::vector<NotChecked>& not_compared);

}  // namespace allclear
