#pragma once

#include "explain/explanation.h"

// What takes a comparison of lines, and so can't be a signature. The lines come from causes/signs/, by name.
namespace allclear::explain {

// pastes.cpp
void compare_ports(const Evidence& evidence, Suspects& suspects);
void follow_exports(const Evidence& evidence, Suspects& suspects);

// comparisons.cpp
void compare_nodes(const Evidence& evidence, Suspects& suspects);
void compare_addresses(const Evidence& evidence, Suspects& suspects);

// exceptions.cpp
void blame_exceptions(const Evidence& evidence, Suspects& suspects);

// hangs.cpp
void compare_collectives(const Evidence& evidence, Suspects& suspects);
void count_arrivals(const Evidence& evidence, Suspects& suspects);

// endings.cpp. These weigh the other suspects, so they come last.
void weigh_endings(const Evidence& evidence, Suspects& suspects);
void blame_exits(const Evidence& evidence, Suspects& suspects);

// tables.cpp. Returns whether the last table, if there is one, ran to its end.
bool judge_tables(const Evidence& evidence, std::optional<double> gigabits, Suspects& suspects,
                  Explanation& explanation);

}  // namespace allclear::explain
