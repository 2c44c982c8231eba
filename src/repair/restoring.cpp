#include <fmt/core.h>

#include "base/lists.h"
#include "repair/repair_planner.h"

// Gives the odd node the routes and rules that its peers have. It only ever adds.
namespace allclear {
namespace {

// Where nodes route to each other one by one, each peer lacks only the route to itself.
constexpr size_t kMaxModels = 3;
constexpr int64_t kFirstOwnTable = 7100;
constexpr int64_t kOwnRulePriority = 32000;
// The arp_ignore and arp_announce with which a port answers and asks only with its own addresses.
constexpr int kAnswerForOwnAddress = 1;
constexpr int kAskWithOwnAddress = 2;

std::string ip_command(const IpAddress& address) { return address.is_v6() ? "ip -6" : "ip"; }

void add_route(RepairPlanner& planner, const Endpoint& end, const Route& route, const std::string& cause) {
  const Facts& facts = planner.snapshot.facts(end.port.node);
  const auto is_the_same = [&](const Route& each) {
    return each.table == route.table && each.destination == route.destination;
  };
  if (any(facts.routes, is_the_same) || any(facts.policy_routes, is_the_same)) return;
  std::string words = route.destination.text();
  if (route.gateway) words += " via " + route.gateway->text();
  words += " dev " + end.port.interface;
  if (route.gateway && !subnet_of(planner.snapshot, end).covers(*route.gateway) &&
      !route.gateway->needs_scope())
    words += " onlink";
  if (route.table != kMainTable) words += fmt::format(" table {}", route.table);
  const bool is_plain =
      route.table == kMainTable && route.gateway && !end.address.is_v6() && !words.ends_with("onlink");
  planner.add(end.port, {.kind = is_plain ? RepairKind::add_route : RepairKind::policy_routing,
                         .cause = cause,
                         .command = ip_command(end.address) + " route add " + words,
                         .undo = ip_command(end.address) + " route del " + words,
                         .destination = route.destination,
                         .gateway = route.gateway});
}

void add_rule(RepairPlanner& planner, const Endpoint& end, const RoutingRule& rule,
              const std::string& cause) {
  const auto is_the_same = [&](const RoutingRule& each) {
    return each.from == rule.from && each.interface == rule.interface && each.table == rule.table;
  };
  if (any(planner.snapshot.facts(end.port.node).routing_rules, is_the_same)) return;
  std::string words = fmt::format("priority {}", rule.priority);
  if (rule.from) words += " from " + rule.from->text();
  if (!rule.interface.empty()) words += " oif " + rule.interface;
  words += fmt::format(" table {}", rule.table);
  planner.add(end.port, {.kind = RepairKind::policy_routing,
                         .cause = cause,
                         .command = ip_command(end.address) + " rule add " + words,
                         .undo = ip_command(end.address) + " rule del " + words});
}

// Without these, any port answers for the address, and the peers send to whichever was first.
void raise_arp_settings(RepairPlanner& planner, const Port& port, int ignore, int announce,
                        const std::string& cause) {
  const Interface& own = planner.snapshot.interface(port);
  const auto raise = [&](const char* name, const std::optional<int>& value, int wanted) {
    if (!value || *value >= wanted) return;
    planner.set_sysctl(port, {.kind = RepairKind::policy_routing, .cause = cause}, name, wanted, *value);
  };
  raise("arp_ignore", own.arp_ignore, ignore);
  raise("arp_announce", own.arp_announce, announce);
}

Cidr host_prefix(const IpAddress& address) { return {address, address.is_v6() ? 128 : 32}; }

// The address that has the host part of `pattern` in `subnet`.
IpAddress same_place_in(const Cidr& subnet, const IpAddress& pattern) {
  std::string bytes(subnet.ip.bytes());
  const std::string network(pattern.masked(subnet.prefix).bytes());
  for (size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<char>(bytes[i] | (pattern.bytes()[i] ^ network[i]));
  return IpAddress::from_bytes(bytes);
}

class Restorer {
 public:
  Restorer(RepairPlanner& planner, const Rail& rail, const Endpoint& odd, std::vector<Endpoint> models,
           std::string cause)
      : planner_(planner), rail_(rail), odd_(odd), models_(std::move(models)), cause_(std::move(cause)) {}

  void restore() {
    std::vector<Route> routes;
    std::vector<RoutingRule> rules;
    for (const Endpoint& model : models_) {
      // The tables of a node that has its rails in another order have other numbers.
      if (&model != models_.data() && !rules.empty()) break;
      if (!translate(model, routes, rules)) return;
    }
    std::stable_partition(routes.begin(), routes.end(), [](const Route& route) { return !route.gateway; });
    for (const Route& route : routes) add_route(planner_, odd_, route, cause_);
    for (const RoutingRule& rule : rules) add_rule(planner_, odd_, rule, cause_);
    const Interface& model = planner_.snapshot.interface(models_[0].port);
    if (!rail_.routed)
      raise_arp_settings(planner_, odd_.port, model.arp_ignore.value_or(0), model.arp_announce.value_or(0),
                         cause_);
  }

 private:
  [[nodiscard]] std::vector<Route> routes_of(const Port& port) const {
    return routes_through(planner_.snapshot.facts(port.node), port.interface, odd_.address.is_v6());
  }

  [[nodiscard]] std::optional<IpAddress> own_gateway(const Endpoint& model, const IpAddress& theirs) const {
    for (const Route& route : routes_of(odd_.port)) {
      if (route.gateway) return route.gateway;
    }
    const Cidr own = subnet_of(planner_.snapshot, odd_);
    const Cidr other = subnet_of(planner_.snapshot, model);
    if (own.covers(theirs)) return theirs;
    if (other.covers(theirs)) {
      const IpAddress gateway = same_place_in(own, theirs);
      return own.prefix == other.prefix && gateway != odd_.address ? std::optional(gateway) : std::nullopt;
    }
    const bool is_everybodys = all(models_, [&](const Endpoint& each) {
      return any(routes_of(each.port), [&](const Route& route) { return route.gateway == theirs; });
    });
    return is_everybodys && !theirs.needs_scope() ? std::optional(theirs) : std::nullopt;
  }

  // The table that the odd port's address already selects; else the peer's, unless another port has that.
  [[nodiscard]] std::optional<int64_t> own_table(int64_t theirs) const {
    if (theirs == kMainTable) return theirs;
    const Facts& facts = planner_.snapshot.facts(odd_.port.node);
    for (const RoutingRule& rule : facts.routing_rules) {
      if (rule.from && rule.from->covers(odd_.address)) return rule.table;
    }
    for (const Route& route : routes_of(odd_.port)) {
      if (route.table != kMainTable) return route.table;
    }
    const bool taken =
        any(facts.policy_routes, [&](const Route& route) { return route.table == theirs; }) ||
        any(facts.routing_rules, [&](const RoutingRule& rule) { return rule.table == theirs; });
    return taken ? std::nullopt : std::optional(theirs);
  }

  // Of the main table, only what leads to the rail: the rest is that node's own business.
  [[nodiscard]] bool belongs_to_rail(const Route& route) const {
    if (route.table != kMainTable) return true;
    return route.gateway && route.destination.prefix > 0 && any(rail_.members, [&](const Endpoint& member) {
             return member != odd_ && route.destination.covers(member.address);
           });
  }

  // False if some part has no sure counterpart on the odd node.
  bool translate(const Endpoint& model, std::vector<Route>& routes, std::vector<RoutingRule>& rules) const {
    const Facts& facts = planner_.snapshot.facts(model.port.node);
    const Cidr own_subnet = subnet_of(planner_.snapshot, odd_);
    const Cidr their_subnet = subnet_of(planner_.snapshot, model);
    for (Route route : routes_of(model.port)) {
      if (!belongs_to_rail(route)) continue;
      if (route.table == kMainTable && is_multipath(facts, route)) return false;
      const auto table = own_table(route.table);
      if (!table) return false;
      route.table = *table;
      if (route.gateway) {
        route.gateway = own_gateway(model, *route.gateway);
        if (!route.gateway) return false;
      } else if (route.destination == their_subnet) {
        route.destination = own_subnet;
      }
      routes.push_back(route);
    }
    for (RoutingRule rule : facts.routing_rules) {
      const bool by_source = rule.from && rule.from->covers(model.address);
      if (!by_source && rule.interface != model.port.interface) continue;
      const auto table = own_table(rule.table);
      if (!table) return false;
      rule.table = *table;
      if (!rule.interface.empty()) rule.interface = odd_.port.interface;
      if (by_source && !rule.from->covers(odd_.address))
        rule.from = rule.from->subnet() == their_subnet ? own_subnet : host_prefix(odd_.address);
      rules.push_back(rule);
    }
    return true;
  }

  RepairPlanner& planner_;
  const Rail& rail_;
  Endpoint odd_;
  std::vector<Endpoint> models_;
  std::string cause_;
};

// Sound members of the rail; those in the odd one's subnet first, as racks may differ.
std::vector<Endpoint> models_for(const RepairPlanner& planner, const Rail& rail, const Endpoint& odd,
                                 const NodeIds& culprits) {
  auto models =
      filtered(rail.members, [&](const Endpoint& member) { return !has(culprits, member.port.node); });
  const Cidr subnet = subnet_of(planner.snapshot, odd);
  std::stable_partition(models.begin(), models.end(),
                        [&](const Endpoint& each) { return subnet.covers(each.address); });
  models.resize(std::min(models.size(), kMaxModels));
  return models;
}

NodeIds nodes_on(const Rail& rail, const std::vector<Port>& ports) {
  return mapped(filtered(ports, [&](const Port& port) { return rail.has_port(port); }),
                [](const Port& port) { return port.node; });
}

// What vendors prescribe for several ports in one subnet. Unlike new addresses, it cuts nobody off.
void give_own_table(RepairPlanner& planner, const Endpoint& end) {
  const Facts& facts = planner.snapshot.facts(end.port.node);
  const int64_t table = kFirstOwnTable + planner.snapshot.interface(end.port).index;
  if (any(facts.policy_routes, [&](const Route& route) { return route.table == table; })) return;
  const std::string cause = "subnet-ambiguous";
  add_route(planner, end, {.destination = subnet_of(planner.snapshot, end), .table = table}, cause);
  add_rule(planner, end, {.priority = kOwnRulePriority, .from = host_prefix(end.address), .table = table},
           cause);
  raise_arp_settings(planner, end.port, kAnswerForOwnAddress, kAskWithOwnAddress, cause);
}

bool has_source_rule(const RepairPlanner& planner, const Endpoint& end) {
  return any(planner.snapshot.facts(end.port.node).routing_rules,
             [&](const RoutingRule& rule) { return rule.from && rule.from->covers(end.address); });
}

// The port that the main table prefers works by luck, and needs its rule like the others.
void separate_ports_of_one_subnet(RepairPlanner& planner) {
  const std::vector<Port> astray = planner.ports_with("subnet-ambiguous");
  for (const Rail& rail : planner.fabric.rails) {
    if (rail.routed || rail.network != Network::fabric) continue;
    const auto odd_ends = filtered(rail.members, [&](const Endpoint& member) {
      return !member.address.is_link_local() && any(astray, [&](const Port& port) {
        return port.node == member.port.node && any(planner.addresses[port], [&](const Cidr& address) {
                 return address.covers(member.address);
               });
      });
    });
    const NodeIds culprits = mapped(odd_ends, [](const Endpoint& end) { return end.port.node; });
    for (const Endpoint& odd : odd_ends) {
      if (!planner.may_change({odd.port})) continue;
      auto models = filtered(models_for(planner, rail, odd, culprits),
                             [&](const Endpoint& each) { return has_source_rule(planner, each); });
      if (!models.empty()) {
        Restorer(planner, rail, odd, std::move(models), "subnet-ambiguous").restore();
      } else if (!has_source_rule(planner, odd)) {
        give_own_table(planner, odd);
      }
    }
  }
}

}  // namespace

void restore_routing(RepairPlanner& planner) {
  separate_ports_of_one_subnet(planner);
  const std::vector<Port> unrouted = planner.ports_with("no-route");
  for (const Rail& rail : planner.fabric.rails) {
    if (!rail.routed || rail.through_nodes || rail.network != Network::fabric) continue;
    const NodeIds culprits = nodes_on(rail, unrouted);
    for (const NodeId node : culprits) {
      const Endpoint& odd = *rail.on(node);
      auto models = models_for(planner, rail, odd, culprits);
      if (!models.empty() && planner.may_change({odd.port}))
        Restorer(planner, rail, odd, std::move(models), "no-route").restore();
    }
  }
}

}  // namespace allclear
