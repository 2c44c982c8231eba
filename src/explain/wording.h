#pragma once

#include "explain/explanation.h"

namespace allclear::explain {

inline constexpr const char* kLookAtStacks = "allclear inspect  # with the job's nodes, while it hangs";

// "job.log:12", or "line 12" if there is one source.
std::string place_of(const Sighting& line, const Evidence& evidence);
// "job.log:12: the line".
std::string quote(const Sighting& line, const Evidence& evidence);

std::vector<Origin> culprits_of(const Suspect& suspect, const Evidence& evidence);
// The job's nodes, as its command or its ranks name them.
Strings nodes_in(const Evidence& evidence);

LogFinding put_in_words(const Suspect& suspect, const Cause& cause, const Evidence& evidence,
                        const Strings& nodes);
// Empty if no command can tell more.
std::string settling_command(const std::vector<const Cause*>& candidates, const Evidence& evidence,
                             const Strings& nodes);

}  // namespace allclear::explain
