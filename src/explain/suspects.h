#pragma once

#include "explain/evidence.h"

namespace allclear::explain {

// One for each signature that holds, and for each symptom that has candidates.
Suspects suspects_of_signatures(const Evidence& evidence);
// The first suspect, its rivals if it is uncertain, and the others that it doesn't explain.
Suspects shortlist(Suspects suspects, const Evidence& evidence);

}  // namespace allclear::explain
