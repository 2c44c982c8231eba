#pragma once

#include "libraries/ceiling.h"
#include "model/saved_run.h"
#include "rules/situation.h"
#include "schedule/bench_plan.h"

namespace allclear {

// Adds a finding if the figure is far below what the hardware allows. `check` and `bench` judge alike.
void judge_bandwidth(const Situation& situation, const Measurement& measured, Diagnosis& diagnosis);

// The figure that speaks for a sweep, with the way that its bytes took: the best at the largest size.
std::optional<Measurement> headline_of(const Situation& situation, const std::vector<Figure>& figures);

// What the options of `bench` demand of a sweep.
struct Gates {
  std::optional<double> least_bus_bandwidth;
  std::optional<SavedRun> baseline;
  bool device_buffers = false;
};

// Whether judge_sweep would hold this one of the figures against the cluster.
bool falls_short(const Situation& situation, const std::vector<Figure>& figures, const Gates& gates,
                 const Figure& figure);

// The rule of `bench`: wrong values, dips, and figures below the hardware or the gates.
void judge_sweep(const Situation& situation, const std::vector<Figure>& figures, const Gates& gates,
                 Diagnosis& diagnosis);

}  // namespace allclear
