#include <fmt/core.h>

#include "base/lists.h"
#include "repair/managers.h"

namespace allclear {
namespace {

using ChangedPorts = std::map<std::string, PortChanges>;

constexpr const char* kFileHeading = "# Written by allclear fix --persist; allclear fix --undo removes it.\n";

// Netplan merges its files, so this holds only the differences.
std::string netplan_file(const ChangedPorts& ports) {
  std::string text = kFileHeading;
  text += "network:\n  version: 2\n  ethernets:\n";
  for (const auto& [name, changes] : ports) {
    text += fmt::format("    \"{}\":\n      optional: true\n", name);
    if (!changes.added.empty())
      text += fmt::format("      addresses: [{}]\n",
                          join(mapped(changes.added, [](const Cidr& each) { return each.text(); }), ", "));
    if (!changes.removed.empty()) text += "      dhcp4: false\n      link-local: [ipv6]\n";
    if (changes.mtu > 0) text += fmt::format("      mtu: {}\n", changes.mtu);
    if (!changes.routes.empty()) text += "      routes:\n";
    for (const Route& route : changes.routes)
      text += fmt::format("        - {{to: {}, via: {}}}\n", route.destination.text(), route.gateway->text());
  }
  return text;
}

// A profile replaces the port's earlier one, so this holds all of it.
std::string network_manager_file(const Interface& port, const PortChanges& changes) {
  const std::vector<Cidr> addresses = static_addresses(port, changes);
  std::string text = kFileHeading;
  text += fmt::format("[connection]\nid={}\ntype=ethernet\ninterface-name={}\nautoconnect-priority=100\n\n",
                      our_profile_for(port.name), port.name);
  text += fmt::format("[ethernet]\nmtu={}\n\n[ipv4]\nmethod={}\n", port.mtu, ipv4_method(port, changes));
  for (size_t i = 0; i < addresses.size(); ++i)
    text += fmt::format("address{}={}\n", i + 1, addresses[i].text());
  for (size_t i = 0; i < changes.routes.size(); ++i)
    text += fmt::format("route{}={},{}\n", i + 1, changes.routes[i].destination.text(),
                        changes.routes[i].gateway->text());
  return text + "\n[ipv6]\nmethod=link-local\n";
}

class NodePersistence {
 public:
  NodePersistence(const Snapshot& snapshot, NodeId node, Repairs& repairs)
      : facts_(snapshot.facts(node)), name_(snapshot.name(node)), remarks_(repairs.remarks) {}

  std::vector<RepairStep> plan() {
    std::vector<RepairStep> history = facts_.administration.repairs;
    ChangedPorts unmanaged;
    for (const auto& [name, changes] : changes_by_port(history)) {
      const Interface* port = facts_.interface(name);
      const ManagedPort* managed = manager_of(facts_, name);
      if (port == nullptr || has_told_manager(name)) continue;
      if (!is_plain_fabric_port(facts_, *port)) {
        remark(name + " lasts until reboot, as it is no plain fabric port.");
      } else if (managed == nullptr) {
        unmanaged[name] = changes;
      } else {
        // The repair is older than the manager's hold on the port.
        append(steps_, tell_manager(facts_, *managed, changes));
      }
    }
    append(history, steps_);
    add_lasting_commands(history);
    write_files(unmanaged);
    return steps_;
  }

 private:
  void remark(const std::string& text) { add_once(remarks_, name_ + ": " + text); }

  [[nodiscard]] bool has_told_manager(const std::string& port) const {
    return any(facts_.administration.repairs, [&](const RepairStep& step) {
      return step.kind == RepairKind::tell_manager && step.port == port;
    });
  }

  void add_lasting_commands(const std::vector<RepairStep>& history) {
    std::vector<RepairStep> due;
    for (const RepairStep& step : history) {
      // A later repair of a port replaces the earlier profile, and what has been persisted needn't be again.
      std::erase_if(due, [&](const RepairStep& each) {
        const bool is_replaced =
            step.kind == RepairKind::tell_manager && !each.profile.empty() && each.port == step.port;
        return is_replaced || each.command == step.command;
      });
      if (!step.lasting_command.empty())
        due.push_back({.kind = RepairKind::persist,
                       .port = step.port,
                       .command = step.lasting_command,
                       .undo = step.lasting_undo,
                       .survives_reboot = true,
                       .profile = step.profile});
      const bool is_filter = step.kind == RepairKind::open_firewall || step.kind == RepairKind::other;
      const bool has_lasting_form = step.survives_reboot || !step.lasting_command.empty();
      if (step.kind == RepairKind::forwarding || step.kind == RepairKind::add_rule ||
          step.kind == RepairKind::policy_routing || (is_filter && !has_lasting_form))
        remark(
            "forwarding, policy rules, and rules for nft or iptables last until reboot. Run fix again then.");
      if (step.kind == RepairKind::switch_on && manager_of(facts_, step.port) == nullptr)
        remark(step.port + " was switched on by hand, and no manager will do that after a reboot.");
    }
    append(steps_, due);
  }

  void write_files(const ChangedPorts& ports) {
    const std::string& tool = facts_.administration.network_files;
    const auto write = [&](const std::string& path, const std::string& content) {
      steps_.push_back(
          {.kind = RepairKind::persist, .survives_reboot = true, .path = path, .content = content});
    };
    if (tool == "netplan" && !ports.empty()) write("/etc/netplan/90-allclear.yaml", netplan_file(ports));
    for (const auto& [name, changes] : ports) {
      if (tool.empty()) {
        remark(name + " lasts until reboot, as neither netplan, NetworkManager nor systemd-networkd has it.");
        continue;
      }
      remark(fmt::format("no network manager has {} now, so it lasts only if {} sets it up at the next boot.",
                         name, tool));
      if (tool != "netplan") {
        write("/etc/NetworkManager/system-connections/" + our_profile_for(name) + ".nmconnection",
              network_manager_file(*facts_.interface(name), changes));
      } else if (!changes.removed.empty()) {
        remark("netplan adds up the addresses of all its files. If another gives " + name +
               " the one that was removed, delete it there.");
      }
    }
  }

  const Facts& facts_;
  const std::string& name_;
  Strings& remarks_;
  std::vector<RepairStep> steps_;
};

}  // namespace

Repairs plan_persistence(const Snapshot& snapshot) {
  Repairs repairs;
  for (const NodeId node : snapshot.live_nodes()) {
    std::vector<RepairStep> steps = NodePersistence(snapshot, node, repairs).plan();
    if (!steps.empty()) repairs.steps[node] = std::move(steps);
  }
  return repairs;
}

}  // namespace allclear
