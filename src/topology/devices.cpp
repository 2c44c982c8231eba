#include "topology/devices.h"

#include "base/lists.h"

namespace allclear {
namespace {

constexpr size_t kMaxPortsPerNode = 40;
// Linux allows no deeper stack. A damaged snapshot could hold a loop.
constexpr int kMaxDepth = 8;
// A Kubernetes node or a hypervisor has hundreds of these, each leading to a guest.
constexpr std::array kGuestPrefixes = {"veth", "cali", "lxc", "azv",  "eni",
                                       "gke",  "vnet", "tap", "fwpr", "fwln"};

bool leads_to_a_guest(const Interface& port) {
  return !port.kind.empty() && port.job_addresses().empty() &&
         any(kGuestPrefixes, [&](const char* prefix) { return port.name.starts_with(prefix); });
}

// In a container, and in older snapshots, only the name PARENT.VLAN tells.
bool rides_on(const Interface& upper, const Interface& port) {
  if (!upper.lower.empty()) return upper.lower == port.name;
  const size_t dot = port.name.size();
  return upper.name.size() > dot && upper.name[dot] == '.' && upper.name.starts_with(port.name);
}

bool only_carries_others(const Facts& facts, const Interface& port) {
  return port.job_addresses().empty() && any(facts.interfaces, [&](const Interface& upper) {
           return rides_on(upper, port) && (!upper.job_addresses().empty() || !upper.master.empty());
         });
}

bool is_candidate(const Facts& facts, const Interface& port) {
  if (!port.live() || !port.master.empty() || is_dummy(port)) return false;
  if (port.medium == Medium::loopback || port.medium == Medium::tunnel) return false;
  return !leads_to_a_guest(port) && !only_carries_others(facts, port);
}

// Those at the bottom of the stack, or the first on the way down that pass the test.
template <typename Test>
std::vector<const Interface*> descend(const Facts& facts, const Interface& port, Test stops) {
  std::vector<const Interface*> level = {&port};
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    std::vector<const Interface*> next;
    for (const Interface* each : level) {
      const auto lowers = lower_devices(facts, *each);
      if (lowers.empty() || stops(*each)) {
        add_once(next, each);
        continue;
      }
      for (const Interface* lower : lowers) add_once(next, lower);
    }
    if (next == level) break;
    level = next;
  }
  return level;
}

}  // namespace

std::vector<const Interface*> lower_devices(const Facts& facts, const Interface& port) {
  std::vector<const Interface*> lowers;
  if (port.kind.empty()) return lowers;
  for (const Interface& other : facts.interfaces) {
    const bool is_member = other.master == port.name && !leads_to_a_guest(other);
    if (is_member || other.name == port.lower) lowers.push_back(&other);
  }
  return lowers;
}

Strings physical_ports(const Facts& facts, const Interface& port) {
  return mapped(descend(facts, port, [](const Interface& /*each*/) { return false; }),
                [](const Interface* each) { return each->name; });
}

std::optional<int> hardware_rate_mbps(const Facts& facts, const Interface& port) {
  if (port.kind.empty()) return port.line_rate_mbps();
  // A bond adds up the speeds of its ports, made up or not.
  const auto is_real_bond = [&](const Interface& each) {
    return each.kind == "bond" && all(lower_devices(facts, each), [](const Interface* lower) {
             return lower->line_rate_mbps().has_value();
           });
  };
  std::optional<int> fastest;
  for (const Interface* each : descend(facts, port, is_real_bond))
    fastest = std::max(fastest, each->line_rate_mbps());
  return fastest;
}

bool is_in_vrf(const Facts& facts, const Interface& port) {
  const Interface* master = facts.interface(port.master);
  return master != nullptr && master->kind == "vrf";
}

bool is_dummy(const Interface& port) {
  return port.kind == "dummy" || port.kind == "ifb" || port.kind == "vrf";
}

bool holds_default_route(const Facts& facts, const std::string& interface) {
  // No other route covers the unspecified address.
  const Route* preferred = facts.route_to(IpAddress::any(false));
  if (preferred == nullptr) preferred = facts.route_to(IpAddress::any(true));
  return preferred != nullptr && preferred->interface == interface;
}

std::vector<const Interface*> candidate_ports(const Facts& facts) {
  std::vector<const Interface*> ports;
  for (const Interface& port : facts.interfaces) {
    if (is_candidate(facts, port)) ports.push_back(&port);
  }
  if (ports.size() > kMaxPortsPerNode) {
    std::stable_partition(ports.begin(), ports.end(),
                          [](const Interface* port) { return port->kind != "bridge" && port->ipv4(); });
    ports.resize(kMaxPortsPerNode);
  }
  return ports;
}

}  // namespace allclear
