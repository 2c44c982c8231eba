#include <set>

#include "base/units.h"
#include "rules/blame.h"
#include "rules/rules.h"
#include "topology/roles.h"

// Every live port is used, set aside for a stated reason, or named. Without this rule, a fabric that could
// not be mapped would leave the job on the management network, and be cleared.
namespace allclear {
namespace {

// Live ports that hear nobody, are on no rail, and that no finding names.
std::vector<Port> unaccounted_ports(const Situation& situation, const Diagnosis& diagnosis) {
  std::set<Port> accounted;
  for (const Finding& finding : diagnosis.findings)
    accounted.insert(finding.ports.begin(), finding.ports.end());
  for (const Rail& rail : situation.fabric.rails) {
    if (rail.aside == Aside::dead_guess) continue;
    for (const Endpoint& member : rail.members) accounted.insert(member.port);
  }
  std::vector<Port> ports = filtered(situation.fabric.cabling.unheard, [&](const Port& port) {
    const Interface& interface = situation.snapshot.interface(port);
    const Facts& facts = situation.snapshot.facts(port.node);
    const bool guests_only = interface.kind == "bridge" && lower_devices(facts, interface).empty();
    return situation.fabric.cabling.role_of(port) == Network::fabric &&
           interface.medium == Medium::ethernet && !guests_only &&
           !holds_default_route(facts, port.interface);
  });
  for (const NodeId node : situation.fabric.nodes) {
    const Facts& facts = situation.snapshot.facts(node);
    for (const Interface& port : facts.interfaces) {
      if (port.live() && is_in_vrf(facts, port) && !is_refused(situation.snapshot, {node, port.name}))
        ports.push_back({node, port.name});
    }
  }
  std::erase_if(ports, [&](const Port& port) { return accounted.contains(port); });
  return ports;
}

int claimed_mbps(const Situation& situation, const Port& port) {
  return hardware_rate_mbps(situation.snapshot.facts(port.node), situation.snapshot.interface(port))
      .value_or(0);
}

bool carries_logins(const Situation& situation, const Rail& rail) {
  return any(rail.members, [&](const Endpoint& member) {
    return situation.snapshot.facts(member.port.node).identity.login_address == member.address;
  });
}

// Whether the job would likely be faster with it than with what was chosen.
bool looks_better(const Situation& situation, const Port& port, const std::map<IpAddress, int>& uses) {
  const Facts& facts = situation.snapshot.facts(port.node);
  const Endpoint* used = situation.fabric.chosen[0].on(port.node);
  if (used == nullptr) return false;
  const int own = claimed_mbps(situation, port);
  const int chosen = claimed_mbps(situation, used->port);
  const bool has_rdma = facts.active_rdma_on(port.interface) != nullptr;
  if (situation.fabric.uses_rdma()) {
    const RdmaMember& in_use = situation.fabric.rdma.chosen.at(port.node)[0];
    // An addressed card like those of the RoCE rails is one more of them. It could not join InfiniBand.
    const bool is_addressed = !situation.snapshot.interface(port).job_addresses().empty();
    return has_rdma && is_addressed && in_use.address && own >= chosen;
  }
  if (has_rdma) return own >= chosen;
  if (own > 0 && chosen > 0) return own > chosen;
  // Where speeds are unknown, an address of its own is the sign that somebody meant to use it.
  const bool is_kept_apart = is_in_vrf(facts, situation.snapshot.interface(port)) &&
                             carries_logins(situation, situation.fabric.chosen[0]);
  return (situation.has_only_general_network() || is_kept_apart) &&
         any(situation.snapshot.interface(port).job_addresses(),
             [&](const Cidr& address) { return !address.ip.is_link_local() && uses.at(address.ip) == 1; });
}

std::string describe_idle(const Situation& situation, const Port& port) {
  const Interface& interface = situation.snapshot.interface(port);
  if (is_in_vrf(situation.snapshot.facts(port.node), interface))
    return fmt::format("{} is in the VRF {}, which a job must be started in", situation.name(port),
                       interface.master);
  const auto addresses = interface.job_addresses();
  return fmt::format("{} ({}) reaches no other node", situation.name(port),
                     addresses.empty() ? "no address" : addresses[0].text());
}

}  // namespace

void find_idle_ports(const Situation& situation, Diagnosis& diagnosis) {
  if (situation.fabric.layout != Layout::shared) return;
  const std::vector<Port> idle = unaccounted_ports(situation, diagnosis);
  if (idle.empty()) return;
  std::map<IpAddress, int> uses;
  for (const Port& port : idle) {
    for (const Cidr& address : situation.snapshot.interface(port).job_addresses()) ++uses[address.ip];
  }
  const auto describe = [&](const Port& port) { return describe_idle(situation, port); };
  // One node's port may lead anywhere. If every node has one, they were bought to talk to each other.
  const auto better = filtered(idle, [&](const Port& port) { return looks_better(situation, port, uses); });
  if (nodes_of(better).size() < situation.fabric.nodes.size()) {
    diagnosis.not_checked.push_back({"ports", listed(mapped(idle, describe), 3)});
    return;
  }
  diagnosis.below_hardware = true;
  add_finding(
      situation, diagnosis,
      {.cause = "no-route",
       .confidence = Confidence::possible,
       .nodes = nodes_of(better),
       .summary = "On {}, ports that look like a fabric lead to no other node, so the job can't use them.",
       .evidence = mapped(better, describe),
       .advice = "idle",
       .of_software = true});
}

void find_unmet_fabric_choice(const Situation& situation, Diagnosis& diagnosis) {
  const Fabric& fabric = situation.fabric;
  if (fabric.nodes.size() < 2) return;
  const auto add = [&](Severity severity, const std::string& summary) {
    diagnosis.findings.push_back(
        {.cause = "interface-unknown",
         .severity = severity,
         .summary = summary,
         .fix = {"Name interfaces or subnets that allclear check shows between the nodes."}});
  };
  const auto is_between_nodes = [&](const std::string& item) {
    const auto is_it = [&](const Port& port) {
      return is_named_in({item}, situation.snapshot.interface(port));
    };
    return any(fabric.rails, [&](const Rail& rail) { return any(rail.ports(), is_it); }) ||
           any(fabric.cabling.segments, [&](const Segment& segment) { return any(segment.ports, is_it); });
  };
  const FabricChoice& choice = situation.snapshot.request.fabric;
  const Strings unmet =
      filtered(choice.wanted, [&](const std::string& item) { return !is_between_nodes(item); });
  if (!unmet.empty()) {
    add(unmet.size() == choice.wanted.size() ? Severity::error : Severity::warning,
        fmt::format("--fabric names {}, and no such port leads to another node.", printable(listed(unmet))));
  }
  if (!fabric.rails.empty() && all(fabric.rails, [](const Rail& rail) { return rail.refused_by_user; }))
    add(Severity::error, "--not-fabric leaves no network between the nodes.");
}

void list_slow_networks(const Situation& situation, Diagnosis& diagnosis) {
  for (const Rail& rail : situation.fabric.rails) {
    if (rail.aside != Aside::measures_less) continue;
    diagnosis.not_checked.push_back(
        {"ports",
         fmt::format(
             "the network of {} carries only {}, and was left out as no fabric; --fabric overrules that",
             situation.name(rail.members[0].port),
             format_bit_rate(fastest_stream(rail)->bits_per_second()))});
  }
}

}  // namespace allclear
