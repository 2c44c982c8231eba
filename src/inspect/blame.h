#pragma once

#include "inspect/jobs.h"

// The rules, each of which names who holds a job up, or finds nothing.
namespace allclear::inspect {

struct JobFinding {
  Finding finding;
  std::vector<int> ranks;
  std::optional<CodeFrame> location;  // The innermost frame of the user's own code.
};

// With its ranks and nodes filled in. `location` is the first culprit's, and may be null.
JobFinding blame(const Ranks& culprits, const CodeFrame* location, Finding finding);

// Of ranks that stay away while the others wait.
JobFinding blame_absent(const Job& job, const Ranks& culprits, FrameRoles& roles);

// The next five are for a job in which every rank waits.
// Ranks that wait while they handle an exception, or after their script has ended.
std::optional<JobFinding> find_clean_up(const Job& job, FrameRoles& roles);
// Nodes between which TCP gets no acknowledgement.
std::optional<JobFinding> find_dead_link(const Job& job);
// Ranks whose calls don't fit the others'.
std::optional<JobFinding> find_mismatch(const Job& job, FrameRoles& roles);
// From what NCCL's RAS has answered.
std::optional<JobFinding> find_odd_launch_count(const Job& job, std::string_view status);
// Where no stack could be read.
std::optional<JobFinding> find_absent_without_stacks(const Job& job);

// For a job that moves.
std::optional<JobFinding> find_slow_ranks(const Job& job, FrameRoles& roles);

// The frame of the user's code at which a data loader's worker stands, or otherwise `spot`'s own.
const CodeFrame* location_behind(const Spot& spot, const Rank& rank, FrameRoles& roles);
// Where the two stacks part in the user's own code, as a sentence; "" if that shows nothing new.
std::string parting_text(const Rank& odd, const Rank& usual);

}  // namespace allclear::inspect
