#pragma once

#include "topology/fabric.h"
#include "topology/roles.h"

namespace allclear {

// Of the usual rate. Half speed is the commonest fault, and a link at 0.6 must not escape by luck.
inline constexpr double kSlowShare = 0.7;

// The upper quartile, because each bad node slows several streams.
double usual_rate_of(const std::vector<const LinkTrial*>& streams);

// A stream that was far slower than others like it, and those that tell whose fault that is: each of its ends
// with a partner that is known to be good or, where there is none, the same once more.
struct Suspect {
  const LinkTrial* link = nullptr;
  double usual_rate = 0;                           // In bits per second.
  std::array<std::vector<LinkTrial>, 2> retrials;  // Of the sender and of the receiver, in order.
  // Where the usual rate is that of a single stream, which may have been lucky: that one once more.
  std::optional<LinkTrial> control;

  [[nodiscard]] bool is_slow(const LinkTrial& trial) const;
  // Null once that end is cleared or proved slow.
  [[nodiscard]] const LinkTrial* next_retrial(const Fabric& fabric, size_t end) const;
  // The last retrial, if all were slow. An end that met only its proved partner is not blamed.
  [[nodiscard]] const LinkTrial* proof_against(const Fabric& fabric, size_t end) const;
};

std::vector<Suspect> find_suspects(const Snapshot& snapshot, const Fabric& fabric);

}  // namespace allclear
