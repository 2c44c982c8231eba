#pragma once

#include "model/trials.h"

namespace allclear {

// From the kernel's messages: the routes of the main table, or those of the other tables.
std::vector<Route> parse_routes(const Strings& payloads, bool main_table);
// Of the main table.
Result<std::vector<Route>> list_routes();
// Adds the routes of the other tables, and the rules that pick those. A kernel without them adds nothing.
void read_policy_routing(Facts& facts);

// Fills in the kernel's answer.
RouteLookup look_up_route(RouteLookup question);

// The interface that the kernel would send such a packet out of, policy rules included. "" if it wouldn't.
std::string exit_toward(const IpAddress& destination, const IpAddress& source);

// An address that a port has learnt by ARP or neighbour discovery. Entries made by hand prove nothing,
// and are left out.
struct Neighbour {
  std::string interface;
  IpAddress address;
  std::string mac;
  bool fresh = false;
};
Result<std::vector<Neighbour>> list_neighbours();

}  // namespace allclear
