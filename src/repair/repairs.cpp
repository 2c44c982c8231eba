#include "repair/repairs.h"

#include <fmt/core.h>

#include "base/lists.h"
#include "repair/managers.h"
#include "repair/repair_planner.h"

namespace allclear {
namespace {

void switch_on(RepairPlanner& planner) {
  for (const Port& port : planner.ports_with("link-down")) {
    if (planner.snapshot.interface(port).up || !planner.may_change({port})) continue;
    planner.add(port, {.kind = RepairKind::switch_on,
                       .cause = "link-down",
                       .command = "ip link set " + port.interface + " up",
                       .undo = "ip link set " + port.interface + " down"});
  }
}

// NetworkManager strips a port that it has given up on of even its link-local address, without which its
// cable can't be found. The next pass then gives it a real one.
void restore_link_local(RepairPlanner& planner, const Finding& finding) {
  if (finding.cause != "address-missing") return;
  for (const NodeId node : finding.nodes) {
    const Facts& facts = planner.snapshot.facts(node);
    for (const Interface& port : facts.interfaces) {
      const Strings bytes = split(port.mac, ":");
      const bool is_bare = port.live() && port.addresses.empty() && is_plain_fabric_port(facts, port);
      if (!is_bare || bytes.size() != 6 || manager_of(facts, port.name) == nullptr) continue;
      const auto address = Cidr::parse(
          fmt::format("fe80::{}{}:{}{}:{}{}/64", bytes[0], bytes[1], bytes[2], bytes[3], bytes[4], bytes[5]));
      if (!address || !planner.may_change({{node, port.name}})) continue;
      const std::string words = fmt::format("{} dev {}", address->text(), port.name);
      planner.add({node, port.name}, {.kind = RepairKind::add_link_local,
                                      .cause = finding.cause,
                                      .command = "ip address add " + words + " nodad",
                                      .undo = "ip address del " + words});
    }
  }
}

// The port and, before it, what it rides on and is narrower. A bond passes its MTU on by itself.
std::vector<Port> ports_to_set(const RepairPlanner& planner, const Port& port, int mtu) {
  const Facts& facts = planner.snapshot.facts(port.node);
  std::vector<const Interface*> stack = {&planner.snapshot.interface(port)};
  for (size_t i = 0; i < stack.size(); ++i) {
    if (stack[i]->kind == "bond") continue;
    for (const Interface* lower : lower_devices(facts, *stack[i])) add_once(stack, lower);
  }
  std::vector<Port> ports;
  for (size_t i = stack.size(); i-- > 0;) {
    if (i == 0 ? stack[i]->mtu != mtu : stack[i]->mtu < mtu) ports.push_back({port.node, stack[i]->name});
  }
  return ports;
}

// The finding's, as far as all ports can take it. A port that a login uses keeps its own.
int reachable_mtu(const RepairPlanner& planner, const Finding& finding) {
  int target = finding.mtu;
  for (const Port& port : finding.ports) {
    for (const Port& each : ports_to_set(planner, port, finding.mtu)) {
      const Interface& interface = planner.snapshot.interface(each);
      target =
          std::min(target, planner.carries_login(each) ? interface.mtu : interface.max_mtu.value_or(target));
    }
  }
  return target;
}

std::string mtu_command(const std::string& interface, int mtu) {
  return fmt::format("ip link set {} mtu {}", shell_quote(interface), mtu);
}

// Linux lowers a port's VLANs and macvlans with it, and doesn't raise them again.
std::string mtu_undo(const Snapshot& snapshot, const Port& port, int target) {
  Strings commands = {mtu_command(port.interface, snapshot.interface(port).mtu)};
  for (const Interface& upper : snapshot.facts(port.node).interfaces) {
    if (upper.lower == port.interface && upper.mtu > target)
      commands.push_back(mtu_command(upper.name, upper.mtu));
  }
  return join(commands, "; ");
}

void repair_mtu(RepairPlanner& planner, const Finding& finding) {
  if (finding.mtu == 0 || !planner.may_change(finding.ports)) return;
  const int target = reachable_mtu(planner, finding);
  std::vector<Port> changed;
  for (const Port& port : finding.ports) append(changed, ports_to_set(planner, port, target));
  if (any(changed, [&](const Port& port) { return planner.carries_login(port); })) {
    add_once(planner.repairs.remarks,
             "Refused: the MTU of a port that ssh came in by is not changed. Log in over another network.");
    return;
  }
  if (target < finding.mtu && changed.size() * 2 > finding.ports.size()) {
    add_once(planner.repairs.remarks,
             fmt::format(
                 "Refused: one port can't be raised above MTU {}, and lowering all others would slow them.",
                 target));
    return;
  }
  if (!planner.may_change(changed)) return;
  for (const Port& port : changed) {
    planner.add(port, {.kind = RepairKind::set_mtu,
                       .cause = finding.cause,
                       .command = mtu_command(port.interface, target),
                       .undo = mtu_undo(planner.snapshot, port, target),
                       .mtu = target});
  }
}

}  // namespace

Repairs plan_repairs(const Snapshot& snapshot, const Fabric& fabric, const std::vector<Finding>& findings) {
  const auto is_repairable = [](const Finding& finding) {
    return !finding.ports.empty() || finding.cause == "address-missing";
  };
  if (!any(findings, is_repairable)) return {};
  RepairPlanner planner(snapshot, fabric, findings);
  switch_on(planner);
  for (const Finding& finding : findings) restore_link_local(planner, finding);
  // Routes are planned once the addresses that they lead to have been seen to work.
  if (!repair_addresses(planner)) repair_routes(planner);
  restore_routing(planner);
  for (const Finding& finding : findings) repair_mtu(planner, finding);
  open_firewalls(planner);
  tell_managers(snapshot, planner.repairs);
  return planner.repairs;
}

std::string with_sudo(const RepairStep& step) {
  if (!step.path.empty()) return "write " + step.path;
  return contains(step.command, " | ") || contains(step.command, " && ")
             ? "sudo sh -c " + shell_quote(step.command)
             : "sudo " + step.command;
}

}  // namespace allclear
