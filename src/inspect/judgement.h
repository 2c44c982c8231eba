#pragma once

#include "explain/explanation.h"
#include "inspect/blame.h"

namespace allclear::inspect {

// All that is concluded from an inspection, which must outlive it.
struct Judgement {
  explicit Judgement(const Inspection& seen);

  const Inspection& inspection;
  std::vector<Job> jobs;
  std::vector<JobFinding> findings;
  std::vector<NotChecked> not_checked;
  explain::LogVerdict verdict = explain::LogVerdict::unknown;
};

// The rank through which NCCL may be asked about this job, or null if that would tell nothing new or isn't
// safe.
const Rank* safe_way_to_nccl(const Job& job);

}  // namespace allclear::inspect
