// Repairs through NetworkManager, with or without netplan on top. A temporary profile outlasts its restart.

#include "base/lists.h"
#include "repair/managers.h"

namespace allclear {
namespace {

std::string address_list(const std::vector<Cidr>& addresses) {
  return shell_quote(join(mapped(addresses, [](const Cidr& each) { return each.text(); }), ","));
}

std::string route_list(const std::vector<Route>& routes) {
  const Strings texts = mapped(routes, [](const Route& route) {
    return route.destination.text() + " " + route.gateway->text() +
           (route.metric > 0 ? fmt::format(" {}", route.metric) : "");
  });
  return shell_quote(join(texts, ","));
}

std::string ipv4_settings(const Interface& port, const PortChanges& changes) {
  return fmt::format(" ipv4.method {} ipv4.addresses {}", ipv4_method(port, changes),
                     address_list(static_addresses(port, changes)));
}

// What somebody has set with `ip`, and what NetworkManager therefore doesn't bring back.
std::string restore_by_hand(const Facts& facts, const Interface& port) {
  std::string commands;
  for (const Cidr& address : port.job_addresses())
    commands += fmt::format(" && ip address replace {} dev {}", address.text(), port.name);
  for (const Route& route : kept_routes(facts, port, {}))
    commands += fmt::format(" && ip route replace {} via {} dev {} metric {}", route.destination.text(),
                            route.gateway->text(), port.name, route.metric);
  return commands;
}

RepairStep create_profile(const Facts& facts, const Interface& port, const ManagedPort& managed) {
  const std::string name = our_profile_for(port.name);
  // Taking it down first waits until its addresses have gone.
  RepairStep step{
      .kind = RepairKind::tell_manager,
      .port = port.name,
      .undo = fmt::format("nmcli connection down {0} 2>/dev/null; nmcli connection delete {0}", name),
      .profile = name};
  if (!managed.profile.empty()) {
    const std::string uuid = shell_quote(managed.profile);
    step.command = fmt::format("nmcli connection clone --temporary uuid {} {}", uuid, name);
    step.undo += fmt::format(" && nmcli --wait 0 connection up uuid {} ifname {}", uuid, port.name);
    return step;
  }
  const auto ipv6 = filtered(port.job_addresses(), [](const Cidr& each) { return each.ip.is_v6(); });
  step.command = fmt::format(
      "nmcli connection add save no type ethernet ifname {} con-name {} autoconnect no "
      "ipv6.addr-gen-mode eui64 ipv6.method {}",
      port.name, name, ipv6.empty() ? "link-local" : "manual ipv6.addresses " + address_list(ipv6));
  step.undo += restore_by_hand(facts, port);
  return step;
}

}  // namespace

std::vector<RepairStep> tell_network_manager(const Facts& facts, const ManagedPort& managed,
                                             const PortChanges& changes) {
  const Interface& port = *facts.interface(managed.port);
  const std::string name = our_profile_for(port.name);
  const bool is_from_scratch = !managed.has_our_profile && managed.profile.empty();
  const std::string modify = "nmcli connection modify --temporary " + name;
  const std::string activate = "nmcli connection up " + name;

  std::string settings;
  std::string earlier_settings;
  if (is_from_scratch || !changes.added.empty() || !changes.removed.empty()) {
    settings += ipv4_settings(port, changes);
    earlier_settings += ipv4_settings(port, {});
  }
  if (is_from_scratch || changes.mtu > 0) {
    settings += fmt::format(" ethernet.mtu {}", changes.mtu > 0 ? changes.mtu : port.mtu);
    earlier_settings += fmt::format(" ethernet.mtu {}", port.mtu);
  }
  std::vector<Route> routes = changes.routes;
  if (is_from_scratch) append(routes, kept_routes(facts, port, changes));
  if (!routes.empty()) {
    settings += " +ipv4.routes " + route_list(routes);
    earlier_settings += " -ipv4.routes " + route_list(routes);
  }
  // It leaves the rules of others alone.
  if (settings.empty()) return {};

  RepairStep step{.kind = RepairKind::tell_manager, .port = port.name, .profile = name};
  // Without --temporary, any change saves the profile.
  step.lasting_command = fmt::format("nmcli connection modify {} connection.autoconnect yes", name);
  if (managed.has_our_profile) {
    // A step of its own, so that it is taken back when the activation fails.
    const RepairStep change{.kind = RepairKind::tell_manager,
                            .port = port.name,
                            .command = modify + settings,
                            .undo = modify + earlier_settings + " && " + activate,
                            .profile = name};
    step.command = activate;
    return {change, step};
  }
  step.command = fmt::format(
      "{} connection.interface-name {} connection.autoconnect yes connection.autoconnect-priority 100{} && "
      "{}",
      modify, port.name, settings, activate);
  return {create_profile(facts, port, managed), step};
}

}  // namespace allclear
