#pragma once

#include <map>

#include "repair/repairs.h"

namespace allclear {

// NetworkManager and systemd-networkd take back what `ip` has done to their ports, when DHCP times out, the
// carrier drops or they restart. So each such port gets a profile of ours: a copy of its own, with the
// changes.

// The changes to one port that a manager can hold.
struct PortChanges {
  std::vector<Cidr> added;
  std::vector<Cidr> removed;
  int mtu = 0;
  std::vector<Route> routes;
  std::vector<RepairStep> rules;
  std::string cause;
};
// By port.
std::map<std::string, PortChanges> changes_by_port(const std::vector<RepairStep>& steps);

// Null if no manager has it now.
const ManagedPort* manager_of(const Facts& facts, const std::string& port);
// Whether it may be set up anew: not a bond, a VLAN or the like, and not the way to the world.
bool is_plain_fabric_port(const Facts& facts, const Interface& port);

// Adds the steps for the managers, after those that they follow from.
void tell_managers(const Snapshot& snapshot, Repairs& repairs);

// The steps for one port: through whichever manager has it, and through each of the two.
std::vector<RepairStep> tell_manager(const Facts& facts, const ManagedPort& managed,
                                     const PortChanges& changes);
std::vector<RepairStep> tell_network_manager(const Facts& facts, const ManagedPort& managed,
                                             const PortChanges& changes);
std::vector<RepairStep> tell_networkd(const Facts& facts, const ManagedPort& managed,
                                      const PortChanges& changes);

// The IPv4 addresses that it has after the changes, without those of DHCP.
std::vector<Cidr> static_addresses(const Interface& port, const PortChanges& changes);
// Whether it still has one of DHCP then.
bool keeps_lease(const Interface& port, const PortChanges& changes);
// NetworkManager's word for how it gets its IPv4 addresses then.
const char* ipv4_method(const Interface& port, const PortChanges& changes);
// Its present IPv4 routes through a gateway, unless the changes take away its address in that gateway's
// subnet.
std::vector<Route> kept_routes(const Facts& facts, const Interface& port, const PortChanges& changes);

}  // namespace allclear
