#include "node/survey/network_managers.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/isolated.h"
#include "base/lists.h"
#include "node/survey/nics.h"

namespace allclear {
namespace {

constexpr double kNmcliSeconds = 10;

Strings ask_nmcli(const char* fields, const char* subject) {
  const Strings command = {"env", "LC_ALL=C", "nmcli", "--terse", "--fields", fields, subject};
  return lines(Isolated::program(command, kNmcliSeconds).finish().value_or(""));
}

std::vector<ManagedPort> ports_of_network_manager() {
  const Strings profiles = ask_nmcli("NAME", "connection");
  std::vector<ManagedPort> ports;
  for (const std::string& line : ask_nmcli("DEVICE,STATE,CON-UUID", "device")) {
    const Strings fields = split(line, ":");
    if (fields.size() < 2 || fields[1] == "unmanaged") continue;
    const bool has_profile = fields.size() > 2 && !contains(fields[1], "externally");
    ports.push_back({.port = fields[0],
                     .profile = has_profile ? fields[2] : "",
                     .has_our_profile = has(profiles, our_profile_for(fields[0]))});
  }
  return ports;
}

std::vector<ManagedPort> ports_of_networkd() {
  const std::string states = "/run/systemd/netif/links/";
  std::vector<ManagedPort> ports;
  for (const std::string& index : list_directory(states)) {
    const Environment state = parse_environment(lines(read_file(states + index).value_or("")));
    const std::string file = value_in(state, "NETWORK_FILE");
    if (file.empty() || value_in(state, "ADMIN_STATE") == "unmanaged") continue;
    // Drop-ins apply in the order of their names, and one in /etc hides its namesakes.
    std::map<std::string, std::string> drop_ins;
    for (const char* top : {"/etc", "/run", "/usr/lib"}) {
      const std::string pattern =
          std::string(top) + "/systemd/network/" + glob_escape(base_name(file)) + ".d/*.conf";
      for (const std::string& path : glob_paths(pattern)) drop_ins.emplace(base_name(path), path);
    }
    ManagedPort port{.port = interface_name(static_cast<unsigned>(parse_integer(index).value_or(0))),
                     .manager = NetworkManagerKind::networkd,
                     .files = {file}};
    for (const auto& entry : drop_ins) port.files.push_back(entry.second);
    ports.push_back(port);
  }
  return ports;
}

}  // namespace

std::vector<ManagedPort> survey_managed_ports(const std::vector<ProcessEntry>& processes) {
  const auto runs = [&](const char* name) {
    return any(processes, [&](const ProcessEntry& each) { return each.name == name && each.state != 'Z'; });
  };
  std::vector<ManagedPort> ports;
  if (runs("systemd-network")) ports = ports_of_networkd();  // The kernel cuts its name short.
  if (runs("NetworkManager")) append(ports, ports_of_network_manager());
  return ports;
}

}  // namespace allclear
