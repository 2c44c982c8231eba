#pragma once

#include "explain/explanation.h"

// What an explanation says besides its findings.
namespace allclear::explain {

// Noise and what the job outlived; and, if the verdict is unknown, the first symptoms and where the log
// stops.
void add_remarks(const Evidence& evidence, Explanation& explanation);
// Nothing if each source has one run.
std::vector<RunSummary> summarise_runs(const std::vector<std::vector<Run>>& runs, const Evidence& evidence);
std::vector<RankLife> lives_of_ranks(const Evidence& evidence);

}  // namespace allclear::explain
