#pragma once

#include "model/administration.h"

namespace allclear {

// Asks by ARP, as RFC 5227 has it, whether another machine has one of the addresses that the steps add.
// Returns those that are taken, or nothing if this user may not ask.
std::optional<std::vector<IpAddress>> find_taken_addresses(const std::vector<RepairStep>& steps);

}  // namespace allclear
