#pragma once

#include "rules/situation.h"

namespace allclear {

// What it means that a port's counter, which is named "PORT COUNTER", has risen.
enum class CounterKind {
  flap,
  error,
  congestion  // Pauses and retransmissions, of which a busy fabric always has some.
};
CounterKind kind_of(const Traffic& counter);

// Whether it is of a port that the job's data takes.
bool is_of_port_in_use(const Situation& situation, NodeId node, const Traffic& counter);

}  // namespace allclear
