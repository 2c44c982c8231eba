#pragma once

#include "model/facts.h"

// How the interfaces of one node are stacked: VLANs, macvlans, bonds and bridges on their ports.
namespace allclear {

// Those directly below it that lead out of the node: the parent of a VLAN, or the ports of a bond or a
// bridge.
std::vector<const Interface*> lower_devices(const Facts& facts, const Interface& port);
// The ports at the bottom of its stack; itself, if there is nothing below it.
Strings physical_ports(const Facts& facts, const Interface& port);
// What the hardware at the bottom claims. None for a virtual machine's ports, which make it up.
std::optional<int> hardware_rate_mbps(const Facts& facts, const Interface& port);

// A job reaches such a port only if it was started in that VRF.
bool is_in_vrf(const Facts& facts, const Interface& port);
// It has no wire, and only holds addresses.
bool is_dummy(const Interface& port);
// Whether the preferred default route leaves by it. Rails often have default routes of a higher metric.
bool holds_default_route(const Facts& facts, const std::string& interface);

// The ports that are worth probing: live, with a wire of their own, and neither a guest's nor the bare
// carrier of another interface.
std::vector<const Interface*> candidate_ports(const Facts& facts);

}  // namespace allclear
