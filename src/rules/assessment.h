#pragma once

#include <functional>

#include "repair/repairs.h"
#include "rules/exclusions.h"
#include "rules/situation.h"
#include "schedule/schedule.h"

namespace allclear {

// The gravest that the findings justify.
Verdict verdict_of(const Diagnosis& diagnosis);

// All that is concluded from a snapshot, which must outlive it.
struct Assessment {
  using Rule = std::function<void(const Situation&, Diagnosis&)>;

  // `last` is a command's own rule.
  explicit Assessment(const Snapshot& snapshot, Depth depth = Depth::proof, const Rule& last = nullptr);
  // For a snapshot without trials: only that rule applies, and no proof is demanded.
  Assessment(const Snapshot& snapshot, const Rule& only);

  Situation situation;
  Diagnosis diagnosis;  // Root cause first.
  Repairs repairs;
  Verdict verdict = Verdict::broken;
};

}  // namespace allclear
