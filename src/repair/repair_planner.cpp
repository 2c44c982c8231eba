#include "repair/repair_planner.h"

#include <fmt/core.h>

#include "base/lists.h"
#include "topology/devices.h"

namespace allclear {
namespace {

// The addresses by which the user, or allclear, calls the node.
std::vector<IpAddress> names_of_node(const Node& node) {
  std::vector<Alias> ways = node.aliases;
  ways.push_back({node.host, node.facts->identity.login_address});
  std::vector<IpAddress> found;
  for (const Alias& way : ways) {
    for (const auto& address : {way.login_address, way.host.address, IpAddress::parse(way.host.name)}) {
      if (address) found.push_back(*address);
    }
    if (const NameLookup* lookup = node.facts->lookup(way.host.name)) append(found, lookup->addresses);
  }
  return found;
}

// Whether the packets of the interface `upper` pass through `port`: it is that port, or a VLAN, a bond or a
// bridge on it.
bool passes_through(const Facts& facts, const std::string& upper, const std::string& port) {
  const Interface* top = facts.interface(upper);
  if (top == nullptr) return false;
  std::vector<const Interface*> stack = {top};
  for (size_t i = 0; i < stack.size(); ++i) {
    if (stack[i]->name == port) return true;
    for (const Interface* lower : lower_devices(facts, *stack[i])) add_once(stack, lower);
  }
  return false;
}

}  // namespace

bool is_plain_name(std::string_view name) {
  return !name.empty() && name[0] != '-' && all(name, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_.-", {&c, 1});
  });
}

RepairPlanner::RepairPlanner(const Snapshot& observed, const Fabric& surveyed,
                             const std::vector<Finding>& found)
    : snapshot(observed), fabric(surveyed), findings(found) {
  std::set<IpAddress> clients;
  for (const NodeId node : fabric.nodes) {
    if (const auto& client = snapshot.facts(node).identity.client_address) clients.insert(*client);
  }
  for (const NodeId node : fabric.nodes) {
    const Facts& facts = snapshot.facts(node);
    std::vector<IpAddress> own = names_of_node(snapshot.nodes[node]);
    own.insert(own.end(), clients.begin(), clients.end());  // The controller may be this node.
    for (const IpAddress& address : own) {
      if (const Interface* port = facts.interface_with(address)) login_ports.insert({node, port->name});
    }
    const Route* back =
        facts.identity.client_address ? facts.route_to(*facts.identity.client_address) : nullptr;
    if (back != nullptr) login_ports.insert({node, back->interface});
    for (const Interface& port : facts.interfaces) {
      addresses[{node, port.name}] =
          filtered(port.addresses, [](const Cidr& address) { return !address.ip.is_v6(); });
    }
    strangers.insert(facts.administration.neighbours.begin(), facts.administration.neighbours.end());
  }
  for (const auto& entry : addresses) {
    for (const Cidr& own : entry.second) strangers.erase(own.ip);
  }
}

std::vector<Route> routes_through(const Facts& facts, const std::string& port, bool v6) {
  std::vector<Route> routes = facts.routes;
  append(routes, facts.policy_routes);
  return filtered(routes, [&](const Route& route) {
    return route.interface == port && route.destination.ip.is_v6() == v6;
  });
}

bool is_multipath(const Facts& facts, const Route& route) {
  return any(route.table == kMainTable ? facts.routes : facts.policy_routes, [&](const Route& other) {
    return other.table == route.table && other.destination == route.destination &&
           other.metric == route.metric && other.interface != route.interface;
  });
}

std::string use_of_port(const Facts& facts, const std::string& port) {
  for (const NetworkUse& use : facts.administration.uses) {
    const Route* route = facts.route_to(use.peer);
    const Interface* source = use.local ? facts.interface_with(*use.local) : nullptr;
    const bool starts_here = source != nullptr && passes_through(facts, source->name, port);
    const bool leaves_here = route != nullptr && passes_through(facts, route->interface, port);
    if (starts_here || leaves_here) return "carries " + use.what;
  }
  const auto is_on_port = [&](const std::string& upper) { return passes_through(facts, upper, port); };
  const bool has_rdma = any(
      facts.rdma, [&](const RdmaPort& rdma) { return rdma.active() && any(rdma.interfaces, is_on_port); });
  if (!facts.processes || !has_rdma) return "";
  for (const JobProcess& process : facts.processes->processes) {
    if (any(process.devices, [](const std::string& device) { return contains(device, "uverbs"); }))
      return fmt::format("may carry the RDMA of {} (pid {})", process.name, process.pid);
  }
  return "";
}

bool RepairPlanner::carries_login(const Port& port) const {
  return any(login_ports, [&](const Port& login) {
    return login.node == port.node &&
           passes_through(snapshot.facts(port.node), login.interface, port.interface);
  });
}

bool RepairPlanner::may_change(const std::vector<Port>& ports) {
  return all(ports, [&](const Port& port) {
    const std::string obstacle = is_plain_name(port.interface)
                                     ? use_of_port(snapshot.facts(port.node), port.interface)
                                     : "has an unusual name";
    if (!obstacle.empty())
      add_once(repairs.remarks,
               fmt::format("Refused: {} {}, so nothing on its wire is changed.", name(port), obstacle));
    return obstacle.empty();
  });
}

void RepairPlanner::set_sysctl(const Port& port, RepairStep step, const char* name, int value, int earlier) {
  const std::string command = fmt::format("sysctl -qw net/ipv4/conf/{}/{}=", port.interface, name);
  step.command = command + std::to_string(value);
  step.undo = command + std::to_string(earlier);
  add(port, std::move(step));
}

void RepairPlanner::add(const Port& port, RepairStep step) {
  step.port = port.interface;
  auto& own = repairs.steps[port.node];
  if (!any(own, [&](const RepairStep& each) { return each.command == step.command; }))
    own.push_back(std::move(step));
}

std::vector<Port> RepairPlanner::ports_with(std::string_view cause) const {
  std::vector<Port> ports;
  for (const Finding& finding : findings) {
    if (finding.cause == cause) append(ports, finding.ports);
  }
  return ports;
}

std::string RepairPlanner::name(const Port& port) const {
  return port.interface + " of " + snapshot.name(port.node);
}

}  // namespace allclear
