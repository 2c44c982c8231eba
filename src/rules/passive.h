#pragma once

#include "rules/assessment.h"

namespace allclear {

// Of a full check, or of a passive one. For that, only what the nodes say of themselves is judged.
Assessment assess_check(const Snapshot& snapshot);

// A passive check proves nothing, so where it found nothing that stops or slows a job, this is "unknown".
std::string verdict_name(const Snapshot& snapshot, Verdict verdict);

}  // namespace allclear
