#pragma once

#include <string>

#include "base/signals.h"

namespace allclear {

// What the agent's outer process gives the inner one.
struct Supervisor {
  SignalQueue& signals;
  const Descriptor& lifeline;  // It closes when the outer process dies.
  std::string scratch;
  double& grace_seconds;  // Shared, for when the inner one dies and the outer must end the ranks.
};

// The request loop. It ends when the controller leaves or falls silent, when a signal asks for it, or when
// the outer process dies. The ranks of a job then get their grace before it returns.
Status serve_controller(const Supervisor& supervisor);

}  // namespace allclear
