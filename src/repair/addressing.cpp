#include <fmt/core.h>

#include "base/lists.h"
#include "repair/repair_planner.h"

namespace allclear {
namespace {

constexpr std::array kCauses = {"address-duplicate", "address-missing", "miscabled", "subnet-ambiguous"};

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
    std::vector<Ports> faulty;
    for (const Segment& segment : planner_.fabric.cabling.segments) {
      for (const Ports& lane : causes_.empty() ? std::vector<Ports>{} : lanes_of(planner_.fabric, segment)) {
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
    return !any(given_, [&](const Cidr& each) {
      return overlap(each, subnet);
    }) && all(planner_.addresses, [&](const auto& entry) {
      const bool keeps = !changing_.contains(entry.first) || planner_.login_ports.contains(entry.first);
      return !keeps || !any(entry.second, [&](const Cidr& own) { return overlap(own, subnet); }) ||
             has(lane, entry.first);
    });
  }

  [[nodiscard]] size_t strangers_in(const Cidr& subnet) const {
    return static_cast<size_t>(
        std::count_if(planner_.strangers.begin(), planner_.strangers.end(),
                      [&](const IpAddress& address) { return subnet.covers(address); }));
  }

  [[nodiscard]] bool is_unheard_of(const Cidr& subnet) const {
    if (strangers_in(subnet) > 0) return false;
    return all(planner_.fabric.nodes, [&](NodeId node) {
      const Facts& facts = planner_.snapshot.facts(node);
      const auto inside = [&](const std::optional<IpAddress>& address) {
        return address && subnet.covers(*address);
      };
      // A VPN covers everything with two routes of /1.
      return !inside(facts.identity.client_address) && !any(facts.routes, [&](const Route& route) {
        return inside(route.gateway) || (route.destination.prefix >= 8 && overlap(route.destination, subnet));
      }) && !any(facts.administration.uses, [&](const NetworkUse& use) {
        return inside(use.peer);
      }) && !any(facts.interfaces, [&](const Interface& port) {
        return any(port.addresses, [&](const Cidr& own) { return overlap(own, subnet); });
      });
    });
  }

  // The one that most of its ports have, where a node with sound ports elsewhere weighs more. Else a new one.
  std::optional<Cidr> choose_subnet(const Ports& lane) {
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
    const int prefix = lane.size() < 250 ? 24 : 18;
    for (const char* start : {"192.168.100.0", "10.177.0.0", "172.29.0.0"}) {
      for (uint32_t i = 0; i < (prefix == 24 ? 150U : 3U); ++i) {
        const Cidr subnet =
            Cidr{address_of(number_of(*IpAddress::parse(start)) + i * size_of({{}, prefix})), prefix}
                .subnet();
        if (is_unheard_of(subnet) && is_free_for(lane, subnet)) return subnet;
      }
    }
    add_once(planner_.repairs.remarks, "No private subnet is free for " + planner_.name(lane[0]) + ".");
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
      const std::string words = fmt::format("{} dev {}", address.text(), port.interface);
      additions_.emplace_back(port, RepairStep{.kind = RepairKind::add_address,
                                               .cause = cause,
                                               .command = "ip address add " + words,
                                               .undo = "ip address del " + words,
                                               .added_address = address});
      move_behind(port, cause);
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
    const auto hangs_on_it = [&](const Route& route) {
      return route.interface == port.interface && !route.destination.ip.is_v6() &&
             (route.gateway || route.table != kMainTable || route.destination != interface.ipv4()->subnet());
    };
    const bool is_only_kept =
        planner_.addresses[port].size() == 2 && planner_.addresses[port][0] == interface.ipv4();
    if (!is_only_kept || planner_.login_ports.contains(port) || any(facts.routes, hangs_on_it) ||
        any(facts.policy_routes, hangs_on_it))
      return;
    const std::string options = interface.address_options.empty() ? "" : interface.address_options[0];
    if (contains(options, "valid_lft")) return;
    const std::string words = fmt::format("{} dev {}", interface.ipv4()->text(), port.interface);
    std::string add = "ip address add " + words;
    for (const std::string& option : split(options, " ")) add += " " + shell_quote(option);
    const std::string remove = "ip address del " + words;
    additions_.emplace_back(port, RepairStep{.cause = cause, .command = remove, .undo = add});
    additions_.emplace_back(port, RepairStep{.cause = cause, .command = add, .undo = remove});
  }

  // The last first, because a primary address takes its secondaries along. Its routes go with it too.
  void remove_addresses(const Port& port, const std::string& cause) {
    const Interface& interface = planner_.snapshot.interface(port);
    for (size_t i = interface.addresses.size(); i-- > 0;) {
      const Cidr& own = interface.addresses[i];
      if (own.ip.is_v6() || !serves_nobody_else(port, own)) continue;
      const std::string words = fmt::format("{} dev {}", own.text(), port.interface);
      const Strings options =
          split(i < interface.address_options.size() ? interface.address_options[i] : "", " ");
      std::string undo = "ip address add " + words;
      for (const std::string& option : options) undo += " " + shell_quote(option);
      for (const Route& route :
           own == interface.ipv4() ? planner_.snapshot.facts(port.node).routes : std::vector<Route>{}) {
        const bool automatic =
            !route.gateway && route.destination == own.subnet() && !has(options, "noprefixroute");
        if (route.interface != port.interface || route.destination.ip.is_v6() || automatic) continue;
        undo +=
            fmt::format("; ip route append {}{} dev {} metric {}", route.destination.text(),
                        route.gateway ? " via " + route.gateway->text() : "", port.interface, route.metric);
      }
      planner_.add(port, {.kind = RepairKind::remove_address,
                          .cause = cause,
                          .command = "ip address del " + words,
                          .undo = undo,
                          .removed_address = own});
    }
    std::erase_if(planner_.addresses[port], [&](const Cidr& own) { return serves_nobody_else(port, own); });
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
