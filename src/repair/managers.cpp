#include "repair/managers.h"

#include "base/lists.h"
#include "repair/repair_planner.h"

namespace allclear {
namespace {

bool is_leased(const Interface& port, size_t address) {
  return address < port.address_options.size() && contains(port.address_options[address], "valid_lft");
}

}  // namespace

std::map<std::string, PortChanges> changes_by_port(const std::vector<RepairStep>& steps) {
  constexpr std::array held = {RepairKind::add_address, RepairKind::remove_address, RepairKind::set_mtu,
                               RepairKind::add_route, RepairKind::add_rule};
  std::map<std::string, PortChanges> ports;
  for (const RepairStep& step : steps) {
    if (!has(held, step.kind) || !is_plain_name(step.port)) continue;
    PortChanges& changes = ports[step.port];
    changes.cause = step.cause;
    if (step.added_address) add_once(changes.added, *step.added_address);
    if (step.removed_address) {
      std::erase(changes.added, *step.removed_address);
      add_once(changes.removed, *step.removed_address);
    }
    if (step.mtu > 0) changes.mtu = step.mtu;
    if (step.kind == RepairKind::add_route && step.destination && step.gateway)
      changes.routes.push_back(
          {.destination = *step.destination, .gateway = step.gateway, .interface = step.port});
    if (step.kind == RepairKind::add_rule) changes.rules.push_back(step);
  }
  return ports;
}

const ManagedPort* manager_of(const Facts& facts, const std::string& port) {
  return first(facts.administration.managed, [&](const ManagedPort& each) { return each.port == port; });
}

bool is_plain_fabric_port(const Facts& facts, const Interface& port) {
  const bool is_hardware = port.kind.empty() || port.kind == "veth";
  return port.medium == Medium::ethernet && is_hardware && port.master.empty() &&
         !holds_default_route(facts, port.name);
}

std::vector<Cidr> static_addresses(const Interface& port, const PortChanges& changes) {
  std::vector<Cidr> addresses;
  for (size_t i = 0; i < port.addresses.size(); ++i) {
    const Cidr& address = port.addresses[i];
    if (!address.ip.is_v6() && !is_leased(port, i) && !has(changes.removed, address))
      addresses.push_back(address);
  }
  for (const Cidr& address : changes.added) add_once(addresses, address);
  return addresses;
}

bool keeps_lease(const Interface& port, const PortChanges& changes) {
  for (size_t i = 0; i < port.addresses.size(); ++i) {
    if (!port.addresses[i].ip.is_v6() && is_leased(port, i) && !has(changes.removed, port.addresses[i]))
      return true;
  }
  return false;
}

const char* ipv4_method(const Interface& port, const PortChanges& changes) {
  if (keeps_lease(port, changes)) return "auto";
  return static_addresses(port, changes).empty() ? "disabled" : "manual";
}

std::vector<Route> kept_routes(const Facts& facts, const Interface& port, const PortChanges& changes) {
  return filtered(facts.routes, [&](const Route& route) {
    const bool is_new =
        any(changes.routes, [&](const Route& each) { return each.destination == route.destination; });
    if (route.interface != port.name || !route.gateway || route.gateway->is_v6() || is_new) return false;
    return changes.removed.empty() ||
           any(static_addresses(port, changes), [&](const Cidr& own) { return own.covers(*route.gateway); });
  });
}

std::vector<RepairStep> tell_manager(const Facts& facts, const ManagedPort& managed,
                                     const PortChanges& changes) {
  if (managed.manager == NetworkManagerKind::networkd) return tell_networkd(facts, managed, changes);
  return tell_network_manager(facts, managed, changes);
}

void tell_managers(const Snapshot& snapshot, Repairs& repairs) {
  for (auto& [node, steps] : repairs.steps) {
    const Facts& facts = snapshot.facts(node);
    for (const auto& [name, changes] : changes_by_port(steps)) {
      const ManagedPort* managed = manager_of(facts, name);
      if (managed == nullptr) continue;
      if (!is_plain_fabric_port(facts, *facts.interface(name))) {
        repairs.remarks.push_back(
            fmt::format("{} of {} is no plain fabric port, so its profile is left alone, and {} may "
                        "take the repair back. Make the same change there.",
                        name, snapshot.name(node), name_of(managed->manager)));
        continue;
      }
      for (RepairStep step : tell_manager(facts, *managed, changes)) {
        step.cause = changes.cause;
        steps.push_back(std::move(step));
      }
    }
  }
}

}  // namespace allclear
