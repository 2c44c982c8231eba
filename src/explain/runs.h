#pragma once

#include "explain/exceptions.h"

namespace allclear::explain {

// One attempt or test within a source.
struct Run {
  uint64_t begin = 0;  // Orders.
  uint64_t end = UINT64_MAX;
  uint64_t first_line = 1;
  std::vector<const Milestone*> milestones;  // Up to its failure.
  const Sighting* failure = nullptr;         // The first line that says that it is over.
  bool retried = false;                      // The job started it again, or went on without it.
  bool doubtful = false;                     // It may be no more than the late output of the run before.
  bool after_report = false;  // It is the output that LSF puts below its report of the same job.

  [[nodiscard]] bool holds(const Sighting& line) const { return line.order >= begin && line.order < end; }
  [[nodiscard]] bool succeeded() const;
};

// For each source, its runs in order. It has one at least.
std::vector<std::vector<Run>> find_runs(const Sightings& sightings, const std::vector<Exception>& exceptions);

// Whether a line of this signature means that the job is over, whatever is printed after it.
bool is_final(const Signature& signature);

}  // namespace allclear::explain
