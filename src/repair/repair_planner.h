#pragma once

#include <set>

#include "repair/repairs.h"

namespace allclear {

// What the parts of a repair plan share. There is a file for each kind of repair.
struct RepairPlanner {
  RepairPlanner(const Snapshot& observed, const Fabric& surveyed, const std::vector<Finding>& found);

  const Snapshot& snapshot;
  const Fabric& fabric;
  const std::vector<Finding>& findings;
  std::set<Port> login_ports;                   // Nothing may be taken from these.
  std::map<Port, std::vector<Cidr>> addresses;  // IPv4, as they will be after the steps so far.
  std::set<IpAddress> strangers;  // Of other machines, as the nodes' neighbour tables know them.
  Repairs repairs;

  // Whether it is a login port, or lies below one, as the parent of a VLAN does.
  [[nodiscard]] bool carries_login(const Port& port) const;
  // False, with a remark, if one of them carries a job or a mount.
  bool may_change(const std::vector<Port>& ports);
  // Unless the node has a step with that command already.
  void add(const Port& port, RepairStep step);
  // Adds `step` with the commands that change one of the port's IPv4 settings.
  void set_sysctl(const Port& port, RepairStep step, const char* name, int value, int earlier);
  // Those that the findings of this cause name.
  [[nodiscard]] std::vector<Port> ports_with(std::string_view cause) const;
  [[nodiscard]] std::string name(const Port& port) const;
};

// Those of all tables, of one address family.
std::vector<Route> routes_through(const Facts& facts, const std::string& port, bool v6);
// Whether another port has the same route, at the same metric.
bool is_multipath(const Facts& facts, const Route& route);

// Why a change to the port could harm a job or a mount, as in "carries the mount /data"; or "".
std::string use_of_port(const Facts& facts, const std::string& port);

// Letters, digits and _.- only, so that it can stand in the languages of nft, awk and YAML.
bool is_plain_name(std::string_view name);

// True if it planned any.
bool repair_addresses(RepairPlanner& planner);
// Adds the routes and rules that a node lacks and its peers have.
void restore_routing(RepairPlanner& planner);
// Joins the subnets of a mesh or a ring.
void repair_routes(RepairPlanner& planner);
void open_firewalls(RepairPlanner& planner);
// Lets a packet filter pass what comes in by one port and leaves by the other.
void open_forwarding(RepairPlanner& planner, const Port& from, const Port& to);

}  // namespace allclear
