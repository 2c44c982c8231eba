#pragma once

#include "inspect/jobs.h"

// Which ranks of a moving job the others keep waiting for.
namespace allclear::inspect {

struct Lateness {
  Ranks ranks;
  double share = 0;               // Of the job's time that is lost.
  std::optional<double> seconds;  // At each step.
  std::string evidence;
};

// By when each rank entered the same collectives.
std::optional<Lateness> lateness_by_recorder(const Job& job);
// By sampling: the slow rank is the one that waits least.
std::optional<Lateness> lateness_by_waiting(const Job& job);

// The lower of the middle two. 0 for none.
double median_of(std::vector<double> values);

}  // namespace allclear::inspect
