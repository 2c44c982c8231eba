// Repairs through systemd-networkd, with or without netplan on top. It takes the first file by name that
// matches a port, so ours is a copy under an earlier name. A drop-in would change all ports that the original
// matches.

#include "base/files.h"
#include "base/lists.h"
#include "repair/managers.h"

namespace allclear {
namespace {

constexpr std::string_view kOurFiles = "0-allclear-";
constexpr int64_t kFirstNumber = 999;

// They count down, so that each repair's file comes before that of the last.
std::string next_file_name(const ManagedPort& managed) {
  const std::string current = base_name(managed.files[0]);
  const auto number =
      current.starts_with(kOurFiles) ? parse_integer(current.substr(kOurFiles.size(), 3)) : std::nullopt;
  return fmt::format("{}{:03}-{}.network", kOurFiles, number ? *number - 1 : kFirstNumber, managed.port);
}

// What was set by hand is among them, because networkd removes all that its file doesn't name.
Strings added_lines(const Facts& facts, const Interface& port, const PortChanges& changes) {
  Strings lines = {"[Match]", "Name=" + port.name, "[Network]"};
  for (const Cidr& address : static_addresses(port, changes)) {
    if (!address.ip.is_link_local()) lines.push_back("Address=" + address.text());
  }
  if (!changes.removed.empty()) append(lines, {"DHCP=no", "LinkLocalAddressing=ipv6"});
  if (changes.mtu > 0) append(lines, {"[Link]", fmt::format("MTUBytes={}", changes.mtu)});
  std::vector<Route> routes = changes.routes;
  if (!keeps_lease(port, changes)) append(routes, kept_routes(facts, port, changes));
  for (const Route& route : routes) {
    append(lines, {"[Route]", "Destination=" + route.destination.text(), "Gateway=" + route.gateway->text()});
    if (route.metric > 0) lines.push_back(fmt::format("Metric={}", route.metric));
  }
  for (const RepairStep& rule : changes.rules) {
    append(lines, {"[RoutingPolicyRule]", "IncomingInterface=" + port.name,
                   fmt::format("Priority={}", rule.priority),
                   rule.destination ? "To=" + rule.destination->text() : "Type=prohibit"});
  }
  return lines;
}

}  // namespace

std::vector<RepairStep> tell_networkd(const Facts& facts, const ManagedPort& managed,
                                      const PortChanges& changes) {
  if (managed.files.empty()) return {};
  const Interface& port = *facts.interface(managed.port);
  const std::string name = next_file_name(managed);
  const std::string file = "/run/systemd/network/" + name;
  const std::string lasting_file = "/etc/systemd/network/" + name;
  std::string dropped = "/^ *Name *=/d";
  for (const Cidr& address : changes.removed)
    dropped += fmt::format(R"(; \,^ *Address *= *{} *$,d)", address.text());
  const std::string copy =
      fmt::format("sed {} {}", shell_quote(dropped), join(mapped(managed.files, shell_quote), " "));
  const std::string additions = join(mapped(added_lines(facts, port, changes), shell_quote), " ");
  const std::string reload = "networkctl reload && networkctl reconfigure " + port.name;
  return {
      {.kind = RepairKind::tell_manager,
       .port = port.name,
       .command = fmt::format(
           "mkdir -p /run/systemd/network && ({} && printf '\\n%s' {} '') > {} && {} || (rm -f {}; false)",
           copy, additions, file, reload, file),
       .undo = fmt::format("rm -f {} && {}", file, reload),
       .profile = name,
       .lasting_command = fmt::format("install -D -m 644 {} {}", file, lasting_file),
       .lasting_undo = "rm -f " + lasting_file}};
}

}  // namespace allclear
