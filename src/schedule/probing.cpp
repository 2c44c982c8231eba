#include "schedule/probing.h"

#include <deque>
#include <set>
#include <utility>

#include "base/lists.h"
#include "topology/hearing_groups.h"
#include "topology/routed_rails.h"
#include "topology/shared_networks.h"

namespace allclear {
namespace {

constexpr double kQuickSeconds = 0.06;
constexpr double kPatientSeconds = 1.3;  // A lost ARP or neighbour solicitation is sent again after a second.
constexpr size_t kLeftoverPairsPerPort = 16;

class RoundBuilder {
 public:
  explicit RoundBuilder(const Snapshot& snapshot)
      : snapshot_(snapshot), groups_(snapshot), sent_(snapshot.nodes.size()) {
    for (const ProbeRound& round : snapshot.probe_rounds) {
      for (const Probe& probe : round.probes) sent_[probe.from.node].push_back(&probe);
    }
  }

  std::vector<Probe> build(ProbeGoal goal) {
    if (goal == ProbeGoal::next_node) probe_next_nodes();
    if (goal == ProbeGoal::same_subnet) probe_within_subnets(false);
    if (goal == ProbeGoal::leftovers) probe_leftovers();
    if (goal == ProbeGoal::slow_answers) probe_within_subnets(true);
    return {std::make_move_iterator(probes_.begin()), std::make_move_iterator(probes_.end())};
  }

 private:
  // Every port against every port of the next node. That settles pairs, triangles, switches, and rings in
  // order.
  void probe_next_nodes() {
    const NodeIds nodes = network_nodes(snapshot_);
    for (size_t i = 0; nodes.size() > 1 && i < nodes.size(); ++i) {
      const NodeId next = nodes[(i + 1) % nodes.size()];
      const auto targets = candidate_ports(snapshot_.facts(next));
      for (const Interface* from : candidate_ports(snapshot_.facts(nodes[i]))) {
        for (const Interface* to : targets) add_by_best_address({nodes[i], from->name}, {next, to->name});
      }
    }
  }

  // Ports of one subnet are meant to be joined. This finds them in any order of the hosts, and where IPv6 is
  // filtered. The patient pass repeats it for ports that still hear nobody.
  void probe_within_subnets(bool patient) {
    probe_next_in_subnet(patient);
    std::map<Cidr, std::vector<Endpoint>> subnets;  // One member for each group.
    for (const std::vector<Port>& group : groups_.groups()) {
      std::set<Cidr> seen;
      for (const Port& port : group) {
        for (const Cidr& address : snapshot_.interface(port).job_addresses()) {
          if (seen.insert(address.subnet()).second) subnets[address.subnet()].push_back({port, address.ip});
        }
      }
    }
    for (const auto& entry : subnets) {
      const std::vector<Endpoint>& members = entry.second;
      for (size_t i = 1; i < members.size(); ++i) {
        // The nearest two, in case a member between them is unplugged, and the first.
        for (const size_t j : std::set<size_t>{0, i - 1, i - std::min<size_t>(i, 2)}) {
          if (patient && !is_alone(members[i].port) && !is_alone(members[j].port)) continue;
          if (j == 0 && i > kLeftoverPairsPerPort) continue;
          add(members[i].port, members[j].port, members[j].address, patient);
          add(members[j].port, members[i].port, members[i].address, patient);
        }
      }
    }
  }

  // Where nodes have several ports in one subnet: each against its like, and the first, of the next such
  // node.
  void probe_next_in_subnet(bool patient) {
    std::map<Cidr, std::map<NodeId, std::vector<Endpoint>>> subnets;
    for (const std::vector<Port>& group : groups_.groups()) {
      for (const Port& port : group) {
        if (const auto address = snapshot_.interface(port).ipv4())
          subnets[address->subnet()][port.node].push_back({port, address->ip});
      }
    }
    for (const auto& subnet : subnets) {
      const auto nodes = mapped(subnet.second, [](const auto& entry) { return &entry.second; });
      for (size_t i = 0; i < nodes.size(); ++i) {
        const std::vector<Endpoint>& own = *nodes[i];
        const std::vector<Endpoint>& next = *nodes[(i + 1) % nodes.size()];
        for (size_t nth = 0; own.size() > 1 && nth < own.size(); ++nth) {
          if (patient && !is_alone(own[nth].port)) continue;
          for (const Endpoint* target : {next.data(), &next[nth % next.size()]}) {
            if (groups_.group_of(own[nth].port) != groups_.group_of(target->port))
              add(own[nth].port, target->port, target->address, patient);
          }
        }
      }
    }
  }

  // Groups that no probe has yet compared, nearest in the host list first, as far as the budget goes.
  void probe_leftovers() {
    std::set<std::pair<size_t, size_t>> compared;
    for (const std::vector<const Probe*>& probes : sent_) {
      for (const Probe* probe : probes) {
        const auto a = groups_.group_of(probe->from);
        const auto b = groups_.group_of(probe->to);
        if (a && b) compared.insert({std::min(*a, *b), std::max(*a, *b)});
      }
    }
    std::vector<size_t> open;
    for (size_t group = 0; group < groups_.groups().size(); ++group) {
      const Port& port = groups_.groups()[group][0];
      if (!is_alone(port) || snapshot_.interface(port).kind != "bridge") open.push_back(group);
    }
    size_t budget = kLeftoverPairsPerPort * groups_.port_count();
    for (size_t distance = 1; distance < open.size() && budget > 0; ++distance) {
      for (size_t i = 0; i + distance < open.size() && budget > 0; ++i, --budget) {
        if (!compared.contains({open[i], open[i + distance]})) compare(open[i], open[i + distance]);
      }
    }
  }

  void compare(size_t a, size_t b) {
    const auto ends = [&](size_t group) {
      return std::array{groups_.groups()[group].front(), groups_.groups()[group].back()};
    };
    for (const Port& from : ends(a)) {
      for (const Port& to : ends(b)) {
        if (add_by_best_address(from, to)) return;
      }
    }
  }

  // IPv6 link-local addresses are answered only on their own wire, and need no setting up.
  bool add_by_best_address(const Port& from, const Port& to) {
    const Interface& target = snapshot_.interface(to);
    if (snapshot_.interface(from).ipv6_link_local() && target.ipv6_link_local()) {
      return add(from, to, *target.ipv6_link_local(), false);
    }
    if (const auto own = target.ipv4()) return add(from, to, own->ip, false);
    return any(candidate_ports(snapshot_.facts(to.node)), [&](const Interface* sibling) {
      return sibling->ipv4() && add(from, to, sibling->ipv4()->ip, false);
    });
  }

  // Whether such a probe is possible.
  bool add(const Port& from, const Port& to, const IpAddress& address, bool even_if_sent) {
    const bool stays_home =
        !address.needs_scope() && snapshot_.facts(from.node).interface_with(address) != nullptr;
    if (from.node == to.node || stays_home || !address.may_be_contacted()) return false;
    const bool is_sent = any(sent_[from.node], [&](const Probe* each) {
      return each->address == address && each->to == to && each->from == from;
    });
    if (is_sent && !even_if_sent) return true;
    probes_.push_back({from, to, address});
    sent_[from.node].push_back(&probes_.back());
    return true;
  }

  [[nodiscard]] bool is_alone(const Port& port) const {
    return groups_.groups()[*groups_.group_of(port)].size() == 1;
  }

  const Snapshot& snapshot_;
  HearingGroups groups_;
  std::vector<std::vector<const Probe*>> sent_;  // By sender.
  std::deque<Probe> probes_;
};

}  // namespace

std::optional<ProbeRound> next_probe_round(const Snapshot& snapshot) {
  if (!snapshot.links.empty() || !snapshot.collectives.empty()) return std::nullopt;
  if (!snapshot.probe_rounds.empty() && snapshot.probe_rounds.back().goal >= ProbeGoal::routes)
    return std::nullopt;
  RoundBuilder builder(snapshot);
  for (const ProbeGoal goal :
       {ProbeGoal::next_node, ProbeGoal::same_subnet, ProbeGoal::leftovers, ProbeGoal::slow_answers}) {
    if (!snapshot.probe_rounds.empty() && goal <= snapshot.probe_rounds.back().goal) continue;
    std::vector<Probe> probes = builder.build(goal);
    if (probes.empty()) continue;
    return ProbeRound{.goal = goal,
                      .wait_seconds = goal == ProbeGoal::slow_answers ? kPatientSeconds : kQuickSeconds,
                      .probes = std::move(probes)};
  }
  auto questions = route_questions(snapshot, find_direct_rails(snapshot, map_cabling(snapshot)));
  if (questions.empty()) return std::nullopt;
  return ProbeRound{.goal = ProbeGoal::routes, .lookups = std::move(questions)};
}

}  // namespace allclear
