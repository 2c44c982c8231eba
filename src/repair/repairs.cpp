#include "repair/repairs.h"

#include <fmt/core.h>

#include "base/lists.h"
#include "repair/managers.h"
#include "repair/workshop.h"

namespace allclear {
namespace {

void switch_on(Workshop& shop) {
  for (const Port& port : shop.ports_with("link-down")) {
    if (shop.snapshot.interface(port).up || !shop.may_change({port})) continue;
    shop.add(port, {.kind = RepairKind::switch_on,
                    .cause = "link-down",
                    .command = "ip link set " + port.interface + " up",
                    .undo = "ip link set " + port.interface + " down"});
  }
}

// NetworkManager strips a port that it has given up on of even its link-local address, without which its
// cable can't be found. The next pass then gives it a real one.
void restore_link_local(Workshop& shop, const Finding& finding) {
  if (finding.cause != "address-missing") return;
  for (const NodeId node : finding.nodes) {
    const Facts& facts = shop.snapshot.facts(node);
    for (const Interface& port : facts.interfaces) {
      const Strings bytes = split(port.mac, ":");
      const bool is_bare = port.live() && port.addresses.empty() && is_plain_fabric_port(facts, port);
      if (!is_bare || bytes.size() != 6 || manager_of(facts, port.name) == nullptr) continue;
      const auto address = Cidr::parse(
          fmt::format("fe80::{}{}:{}{}:{}{}/64", bytes[0], bytes[1], bytes[2], bytes[3], bytes[4], bytes[5]));
      if (!address || !shop.may_change({{node, port.name}})) continue;
      const std::string words = fmt::format("{} dev {}", address->text(), port.name);
      shop.add({node, port.name}, {.kind = RepairKind::add_link_local,
                                   .cause = finding.cause,
                                   .command = "ip address add " + words + " nodad",
                                   .undo = "ip address del " + words});
    }
  }
}

// A port that a login uses keeps its MTU, and so the others must follow it.
void repair_mtu(Workshop& shop, const Finding& finding) {
  if (finding.mtu == 0 || !shop.may_change(finding.ports)) return;
  const auto mtu_of = [&](const Port& port) { return shop.snapshot.interface(port).mtu; };
  int target = finding.mtu;
  std::set<int> fixed;
  for (const Port& port : finding.ports) {
    target = std::min(target, shop.snapshot.interface(port).max_mtu.value_or(target));
    if (shop.login_ports.contains(port)) fixed.insert(mtu_of(port));
  }
  if (fixed.size() > 1 || (fixed.size() == 1 && *fixed.begin() > target)) {
    return add_once(
        shop.repairs.remarks,
        "Refused: the MTU of a port that ssh came in by is not changed. Log in over another network.");
  }
  for (const Port& port : finding.ports) {
    const auto set = [&](int mtu) { return fmt::format("ip link set {} mtu {}", port.interface, mtu); };
    const int wanted = fixed.empty() ? target : *fixed.begin();
    if (mtu_of(port) != wanted)
      shop.add(port, {.kind = RepairKind::set_mtu,
                      .cause = finding.cause,
                      .command = set(wanted),
                      .undo = set(mtu_of(port)),
                      .mtu = wanted});
  }
}

}  // namespace

Repairs plan_repairs(const Snapshot& snapshot, const Fabric& fabric, const std::vector<Finding>& findings) {
  const auto is_repairable = [](const Finding& finding) {
    return !finding.ports.empty() || finding.cause == "address-missing";
  };
  if (!any(findings, is_repairable)) return {};
  Workshop shop(snapshot, fabric, findings);
  switch_on(shop);
  for (const Finding& finding : findings) restore_link_local(shop, finding);
  // Routes are planned once the addresses that they lead to have been seen to work.
  if (!repair_addresses(shop)) repair_routes(shop);
  for (const Finding& finding : findings) repair_mtu(shop, finding);
  open_firewalls(shop);
  tell_managers(snapshot, shop.repairs);
  return shop.repairs;
}

std::string with_sudo(const RepairStep& step) {
  if (!step.path.empty()) return "write " + step.path;
  return contains(step.command, " | ") || contains(step.command, " && ")
             ? "sudo sh -c " + shell_quote(step.command)
             : "sudo " + step.command;
}

}  // namespace allclear
