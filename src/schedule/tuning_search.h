#pragma once

#include <functional>

#include "libraries/measurement.h"

namespace allclear {

using Settings = std::vector<Variable>;
// The alternatives to a library's default in one respect.
struct Knob {
  std::vector<Settings> choices;  // The boldest first.
  bool adds_capacity = false;     // Such knobs may help only together.
};

// Those that matter on the transport that was used.
std::vector<Knob> knobs_for(const Fabric& fabric, const Measurement& measured);

// The seconds of each row with those settings; none if the run failed or gave wrong values.
using Evaluation = std::function<std::optional<std::vector<double>>(const Settings&)>;

struct Tuning {
  Settings settings;  // Empty: the defaults are best.
  std::vector<double> default_seconds;
  std::vector<double> tuned_seconds;
  int runs = 0;
};

// `seconds_left` is asked before each run. Enough is kept back for the repeats that confirm the winner.
Tuning search_settings(const std::vector<Knob>& knobs, const Evaluation& evaluate,
                       const std::function<double()>& seconds_left);

}  // namespace allclear
