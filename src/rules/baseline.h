#pragma once

#include "model/finding.h"
#include "model/saved_run.h"
#include "schedule/bench_plan.h"

namespace allclear {

// Fails, and names the difference, unless the baseline has every row of the plan.
Status check_baseline_fits(const SavedRun& baseline, const BenchPlan& plan);

// The evidence that a figure is slower than the baseline's, beyond the noise; or "".
std::string lag_behind(const SavedRun& baseline, Engine engine, const Figure& figure);

// Adds a finding if any figure lags.
void compare_with_baseline(const SavedRun& baseline, Engine engine, const std::vector<Figure>& figures,
                           Diagnosis& diagnosis);

}  // namespace allclear
