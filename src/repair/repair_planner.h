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

  // False, with a remark, if one of them carries a job or a mount.
  bool may_change(const std::vector<Port>& ports);
  void add(const Port& port, RepairStep step);
  // Those that the findings of this cause name.
  [[nodiscard]] std::vector<Port> ports_with(std::string_view cause) const;
  [[nodiscard]] std::string name(const Port& port) const;
};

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
