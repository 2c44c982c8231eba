#pragma once

#include "report/json_parts.h"
#include "rules/situation.h"
#include "schedule/bench_plan.h"

namespace allclear {

// Gives each of the object's `measurements` that has one its `time`, and adds `soak` for a soak.
void add_soak(const Situation& situation, const std::vector<Figure>& figures, Json& json);

// One sentence, or "" unless the figures are those of a soak.
std::string describe_soak(const Situation& situation, const std::vector<Figure>& figures);

}  // namespace allclear
