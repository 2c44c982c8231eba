#include <fmt/core.h>

#include "base/lists.h"
#include "repair/repair_planner.h"

namespace allclear {
namespace {

constexpr std::array kCauses = {"address-duplicate", "address-missing", "miscabled", "subnet-ambiguous"};

// Where the search for a new subnet starts. That is a /24, or a /18 for more ports than a /24 takes.
constexpr std::array kPrivateRanges = {"192.168.100.0", "10.177.0.0", "172.29.0.0"};
constexpr size_t kMaxPortsInSmallSubnet = 249;
constexpr uint32_t kAddressesPerRange = 150 * 256;
// A VPN covers everything with two routes of /1, which say nothing about the subnets that are in use.
constexpr int kShortestTellingPrefix = 8;

// One port of each node on a wire: those that should share a subnet.
using Ports = std::vector<Port>;

bool overlap(const Cidr& a, const Cidr& b) { return a.covers(b.ip) || b.covers(a.ip); }

uint32_t number_of(const IpAddress& address) {
  uint32_t number = 0;
  for (const char byte : address.bytes()) number = number << 8U | static_cast<unsigned char>(byte);
  return number;
}

IpAddress address_of(uint32_t number) {
  return *IpAddress::parse(
      fmt::format("{}.{}.{}.{}", number >> 24U, number >> 16U & 255U, number >> 8U & 255U, number & 255U));
}

uint32_t size_of(const Cidr& subnet) { return 1U << static_cast<unsigned>(32 - std::max(subnet.prefix, 8)); }

std::string address_command(const char* verb, const Cidr& address, const Port& port) {
  return fmt::format("ip address {} {} dev {}", verb, address.text(), port.interface);
}

Strings options_of(const Interface& interface, size_t address) {
  return address < interface.address_options.size() ? words(interface.address_options[address]) : Strings{};
}

// Adds the port's address with that index again, as it is now.
std::string restore_address_command(const Interface& interface, size_t address, const Port& port) {
  Strings command = {address_command("add", interface.addresses[address], port)};
  append(command, mapped(options_of(interface, address), shell_quote));
  return join(command, " ");
}

std::string route_command(const char* verb, const Route& route) {
  std::string command = fmt::format("ip route {} {}", verb, route.destination.text());
  if (route.gateway) command += " via " + route.gateway->text();
  command += fmt::format(" dev {} metric {}", route.interface, route.metric);
  if (route.table != kMainTable) command += fmt::format(" table {}", route.table);
  return command;
}

// The port's IPv4 routes, but for the one that Linux makes for the subnet of its first address.
std::vector<Route> configured_routes(const Facts& facts, const Interface& interface) {
  const bool has_own_route = !has(options_of(interface, 0), "noprefixroute");
  return filtered(routes_through(facts, interface.name, false), [&](const Route& route) {
    const bool is_for_subnet =
        !route.gateway && route.table == kMainTable && route.destination == interface.ipv4()->subnet();
    return !(is_for_subnet && has_own_route);
  });
}

// Whether the node has an address or a route in the subnet, or talks to a machine there.
bool knows_of(const Facts& facts, const Cidr& subnet) {
  const auto inside = [&](const std::optional<IpAddress>& address) {
    return address && subnet.covers(*address);
  };
  const auto leads_there = [&](const Route& route) {
    return inside(route.gateway) ||
           (route.destination.prefix >= kShortestTellingPrefix && overlap(route.destination, subnet));
  };
  const auto has_address_there = [&](const Interface& port) {
    return any(port.addresses, [&](const Cidr& own) { return overlap(own, subnet); });
  };
  return inside(facts.identity.client_address) || any(facts.routes, leads_there) ||
         any(facts.policy_routes, leads_there) || any(facts.interfaces, has_address_there) ||
         any(facts.administration.uses, [&](const NetworkUse& use) { return inside(use.peer); });
}

// The rails that exist, filled up with the ports that belong to none.
std::vector<Ports> lanes_of(const Fabric& fabric, const Segment& segment) {
  std::vector<Ports> lanes;
  std::set<Port> placed;
  for (const Rail& rail : fabric.rails) {
    if (rail.routed || fabric.is_splinter(rail) ||
        fabric.cabling.segment_of(rail.members[0].port) != &segment)
      continue;
    lanes.emplace_back();
    for (const Endpoint& member : rail.members) {
      if (placed.insert(member.port).second) lanes.back().push_back(member.port);
    }
  }
  for (const Port& port : segment.ports) {
    if (placed.contains(port)) continue;
    Ports* open = first(lanes, [&](const Ports& lane) {
      return !any(lane, [&](const Port& each) { return each.node == port.node; });
    });
    (open != nullptr ? *open : lanes.emplace_back()).push_back(port);
  }
  return filtered(lanes, [](const Ports& lane) { return lane.size() > 1; });
}

class Addresser {
 public:
  explicit Addresser(RepairPlanner& planner) : planner_(planner) {
    for (const char* cause : kCauses) {
      for (const Port& port : planner.ports_with(cause)) causes_.emplace(port, cause);
    }
    // Somebody chose any other subnet, and other machines may be in it. Its ports get tables instead.
    std::erase_if(causes_, [&](const auto& entry) {
      return entry.second == "subnet-ambiguous" &&
             !all(planner.addresses[entry.first], [](const Cidr& own) { return own.ip.is_link_local(); });
    });
  }

  bool run() {
    if (causes_.empty()) return false;
    std::vector<Ports> faulty;
    for (const Segment& segment : planner_.fabric.cabling.segments) {
      for (const Ports& lane : lanes_of(planner_.fabric, segment)) {
        if (!cause_of(lane).empty() && segment.role == Network::fabric && planner_.may_change(lane))
          faulty.push_back(lane);
      }
    }
    for (const Ports& lane : faulty) changing_.insert(lane.begin(), lane.end());
    for (const Ports& lane : faulty) {
      if (const auto subnet = choose_subnet(lane)) renumber(lane, *subnet);
    }
    // An address that moves to the next port must leave the first before.
    for (const auto& [port, step] : additions_) planner_.add(port, step);
    return !additions_.empty();
  }

 private:
  [[nodiscard]] std::string cause_of(const Ports& lane) const {
    const Port* port = first(lane, [&](const Port& each) { return causes_.contains(each); });
    return port != nullptr ? causes_.at(*port) : "";
  }

  // No port outside the lane keeps an address in it.
  [[nodiscard]] bool is_free_for(const Ports& lane, const Cidr& subnet) const {
    const auto overlaps = [&](const Cidr& other) { return overlap(other, subnet); };
    const auto keeps_one = [&](const auto& entry) {
      const bool is_unchanged =
          !changing_.contains(entry.first) || planner_.login_ports.contains(entry.first);
      return is_unchanged && any(entry.second, overlaps) && !has(lane, entry.first);
    };
    return !any(given_, overlaps) && !any(planner_.addresses, keeps_one);
  }

  [[nodiscard]] size_t strangers_in(const Cidr& subnet) const {
    return static_cast<size_t>(
        std::count_if(planner_.strangers.begin(), planner_.strangers.end(),
                      [&](const IpAddress& address) { return subnet.covers(address); }));
  }

  [[nodiscard]] bool is_unheard_of(const Cidr& subnet) const {
    return strangers_in(subnet) == 0 && !any(planner_.fabric.nodes, [&](NodeId node) {
             return knows_of(planner_.snapshot.facts(node), subnet);
           });
  }

  std::optional<Cidr> choose_subnet(const Ports& lane) {
    if (const auto subnet = most_common_subnet(lane)) return subnet;
    if (const auto subnet = unused_subnet(lane)) return subnet;
    add_once(planner_.repairs.remarks, "No private subnet is free for " + planner_.name(lane[0]) + ".");
    return std::nullopt;
  }

  // Of those that the lane's ports have, and that can hold them all. A node with sound ports elsewhere weighs
  // more.
  std::optional<Cidr> most_common_subnet(const Ports& lane) {
    std::vector<std::pair<Cidr, int>> votes;
    for (const Port& port : lane) {
      const bool has_sound_port = any(planner_.fabric.rails, [&](const Rail& rail) {
        return rail.network == Network::fabric && rail.on(port.node) != nullptr;
      });
      for (const Cidr& own : planner_.addresses[port]) {
        auto* entry = first(votes, [&](const auto& each) { return each.first == own.subnet(); });
        (entry != nullptr ? *entry : votes.emplace_back(own.subnet(), 0)).second += has_sound_port ? 3 : 2;
      }
    }
    std::stable_sort(votes.begin(), votes.end(),
                     [](const auto& a, const auto& b) { return a.second > b.second; });
    for (const auto& vote : votes) {
      if (!vote.first.ip.is_link_local() &&
          size_of(vote.first) >= lane.size() + strangers_in(vote.first) + 2 && is_free_for(lane, vote.first))
        return vote.first;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Cidr> unused_subnet(const Ports& lane) const {
    const int prefix = lane.size() <= kMaxPortsInSmallSubnet ? 24 : 18;
    for (const char* range : kPrivateRanges) {
      const uint32_t start = number_of(*IpAddress::parse(range));
      for (uint32_t offset = 0; offset < kAddressesPerRange; offset += size_of({.prefix = prefix})) {
        const Cidr subnet = Cidr{address_of(start + offset), prefix}.subnet();
        if (is_unheard_of(subnet) && is_free_for(lane, subnet)) return subnet;
      }
    }
    return std::nullopt;
  }

  void renumber(Ports lane, const Cidr& subnet) {
    given_.push_back(subnet);
    const std::string cause = cause_of(lane);
    // Of two ports with one address, the one that a login uses keeps it.
    std::stable_partition(lane.begin(), lane.end(),
                          [&](const Port& port) { return planner_.login_ports.contains(port); });
    std::set<IpAddress> used;
    const Ports lacking = filtered(lane, [&](const Port& port) {
      return !any(planner_.addresses[port],
                  [&](const Cidr& own) { return own.subnet() == subnet && used.insert(own.ip).second; });
    });
    for (const Port& port : lacking) {
      const Cidr address{choose_address(port.node, subnet, used), subnet.prefix};
      if (!planner_.login_ports.contains(port)) remove_addresses(port, cause);
      planner_.addresses[port].push_back(address);
      additions_.emplace_back(port, RepairStep{.kind = RepairKind::add_address,
                                               .cause = cause,
                                               .command = address_command("add", address, port),
                                               .undo = address_command("del", address, port),
                                               .added_address = address});
      move_behind(port, cause);
      bring_routes_back(port, subnet, cause);
    }
  }

  // The one that the node has on another port, as after swapped plugs; else the next that is free.
  IpAddress choose_address(NodeId node, const Cidr& subnet, std::set<IpAddress>& used) const {
    for (const Interface& port : planner_.snapshot.facts(node).interfaces) {
      for (const Cidr& own : port.addresses) {
        if (own.subnet() == subnet && used.insert(own.ip).second) return own.ip;
      }
    }
    const uint32_t hosts = size_of(subnet) - 2;
    // After the highest, because the low numbers of a subnet that is in use are often a router's.
    uint32_t place = used.empty() ? 0 : number_of(*used.rbegin()) - number_of(subnet.ip);
    for (;; ++place) {
      const IpAddress address = address_of(number_of(subnet.ip) + place % hosts + 1);
      if (!planner_.strangers.contains(address) && used.insert(address).second) return address;
    }
  }

  // It has appeared by itself, another node has it too, or the nodes have its subnet on another wire.
  [[nodiscard]] bool serves_nobody_else(const Port& port, const Cidr& address) const {
    if (address.ip.is_link_local()) return true;
    const Cabling& cabling = planner_.fabric.cabling;
    return any(cabling.places, [&](const auto& entry) {
      const Port& other = entry.first;
      if (other.node == port.node) return false;
      const bool elsewhere = cabling.segment_of(other) != cabling.segment_of(port);
      return any(planner_.snapshot.interface(other).addresses, [&](const Cidr& theirs) {
        return theirs.ip == address.ip || (elsewhere && theirs.subnet() == address.subnet());
      });
    });
  }

  // Libraries take a port's first address. One that is kept is added anew, and so comes last, unless a login,
  // a lease or a route hangs on it.
  void move_behind(const Port& port, const std::string& cause) {
    const Interface& interface = planner_.snapshot.interface(port);
    const Facts& facts = planner_.snapshot.facts(port.node);
    const bool is_only_kept =
        planner_.addresses[port].size() == 2 && planner_.addresses[port][0] == interface.addresses.at(0);
    if (!is_only_kept || planner_.login_ports.contains(port)) return;
    if (!configured_routes(facts, interface).empty() || has(options_of(interface, 0), "valid_lft")) return;
    const std::string add = restore_address_command(interface, 0, port);
    const std::string remove = address_command("del", interface.addresses[0], port);
    additions_.emplace_back(
        port, RepairStep{.kind = RepairKind::preserve, .cause = cause, .command = remove, .undo = add});
    additions_.emplace_back(
        port, RepairStep{.kind = RepairKind::preserve, .cause = cause, .command = add, .undo = remove});
  }

  // Linux drops a port's routes with its last address. They still fit if the new one is in the same subnet.
  void bring_routes_back(const Port& port, const Cidr& subnet, const std::string& cause) {
    const Interface& interface = planner_.snapshot.interface(port);
    const Facts& facts = planner_.snapshot.facts(port.node);
    const bool has_only_the_new = planner_.addresses[port].size() == 1;
    if (!has_only_the_new || !interface.ipv4() || interface.ipv4()->subnet() != subnet) return;
    for (const Route& route : configured_routes(facts, interface)) {
      const bool comes_with_address = route.table == kMainTable && route.destination == subnet;
      if (comes_with_address || is_multipath(facts, route)) continue;
      if (route.gateway && !subnet.covers(*route.gateway)) continue;
      additions_.emplace_back(port, RepairStep{.kind = RepairKind::preserve,
                                               .cause = cause,
                                               .command = route_command("replace", route)});
    }
  }

  // Not if it shares its subnet with one that must stay: a primary address takes its secondaries along.
  [[nodiscard]] bool may_remove(const Port& port, const Cidr& address) const {
    return all(planner_.snapshot.interface(port).addresses, [&](const Cidr& own) {
      return own.subnet() != address.subnet() || serves_nobody_else(port, own);
    });
  }

  // The secondaries first. The routes go with the primary, so its undoing restores them.
  void remove_addresses(const Port& port, const std::string& cause) {
    const Interface& interface = planner_.snapshot.interface(port);
    for (size_t i = interface.addresses.size(); i-- > 0;) {
      const Cidr& own = interface.addresses[i];
      if (own.ip.is_v6() || !may_remove(port, own)) continue;
      Strings undo = {restore_address_command(interface, i, port)};
      if (own == interface.ipv4()) {
        for (const Route& route : configured_routes(planner_.snapshot.facts(port.node), interface))
          undo.push_back(route_command("append", route));
      }
      planner_.add(port, {.kind = RepairKind::remove_address,
                          .cause = cause,
                          .command = address_command("del", own, port),
                          .undo = join(undo, "; "),
                          .removed_address = own});
      std::erase(planner_.addresses[port], own);
    }
  }

  RepairPlanner& planner_;
  std::map<Port, std::string> causes_;
  std::set<Port> changing_;
  std::vector<Cidr> given_;
  std::vector<std::pair<Port, RepairStep>> additions_;
};

}  // namespace

bool repair_addresses(RepairPlanner& planner) { return Addresser(planner).run(); }

}  // namespace allclear
