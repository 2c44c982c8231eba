#pragma once

#include <map>

#include "model/facts.h"

namespace allclear {

// One thing about a node that stays the same from day to day, unless something has happened.
struct Trait {
  std::string text;
  std::optional<double> level;  // Where more is better.
};

// By name, such as "firmware of mlx5_0". What the survey couldn't tell is absent.
using Traits = std::map<std::string, Trait>;

// Drivers, firmware, ports and devices. `ports` are the interfaces to describe, whether or not it has them.
Traits hardware_traits(const Facts& facts, const Strings& ports);
// The system, libraries and settings. Those that only `other` has are described as lacking.
Traits software_traits(const Facts& facts, const Facts& other);
// RDMA ports that only `other` has, described as lacking.
Traits lacking_rdma_ports(const Facts& facts, const Facts& other);

// The interfaces that could carry a job, with the ports below them. Those of guests come and go.
Strings lasting_ports(const Facts& facts);

}  // namespace allclear
