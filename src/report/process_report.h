#pragma once

#include "report/page.h"
#include "rules/leftovers.h"

namespace allclear {

// The table of `clean`. Below each process, a line says why it is left over or kept.
void write_processes(const Snapshot& snapshot, const std::vector<FoundProcess>& processes, Page& page);

struct CleaningTally {
  bool agreed = false;  // The user let leftovers be ended.
  size_t ended = 0;
  size_t pending = 0;
  size_t removed_files = 0;
};
// The last words of `clean`.
std::string cleaning_report(const Situation& situation, const Diagnosis& diagnosis,
                            const CleaningTally& tally, Look look);

}  // namespace allclear
