#pragma once

#include "inspect/blame.h"

namespace allclear::inspect {

// For a job that stands still. Ranks that weren't found are blamed only if they can't be on a node that
// wasn't looked at.
std::optional<JobFinding> find_missing_ranks(const Job& job, const Inspection& inspection);

}  // namespace allclear::inspect
