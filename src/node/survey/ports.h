#pragma once

#include "model/facts.h"

namespace allclear {

// The TCP ports that a job's ranks meet on.

// Those of `ports` that can't be bound.
std::vector<TakenPort> find_taken_ports(const std::vector<TakenPort>& ports);

// Chosen at random, so that two jobs that start together don't pick the same. 0 if there is none.
int find_free_port();

}  // namespace allclear
