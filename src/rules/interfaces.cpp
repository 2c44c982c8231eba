#include "base/lists.h"
#include "causes/catalogue.h"
#include "libraries/doubts.h"
#include "libraries/engines.h"
#include "rules/rules.h"

namespace allclear {
namespace {

constexpr size_t kMaxExperiments = 3;

std::string origin_of(const Setting& setting) {
  if (setting.origin == kFromController) return "exported here";
  return setting.origin == kFromNode ? "set by the node's shell" : "from " + setting.origin;
}

// A port that is out of reach although its rail joins all nodes.
bool is_filtered(const Situation& situation, const Doubt& doubt) {
  return doubt.kind == Doubt::Kind::unreachable && any(situation.fabric.rails, [&](const Rail& rail) {
           return situation.fabric.spans(rail) && rail.has_port(doubt.port);
         });
}

// Open MPI's TCP takes its ports in turn, so a short run may get by without the one that is filtered.
bool passed_by_chance(const Situation& situation, const Doubt& doubt, const CollectiveTrial& trial) {
  return doubt.library.reader == Reader::open_mpi && is_filtered(situation, doubt) &&
         measure(situation.snapshot, situation.fabric, trial).transport == "tcp";
}

std::string state_of(const Situation& situation, const Doubt& doubt) {
  const Interface* port = situation.snapshot.facts(doubt.port.node).interface(doubt.port.interface);
  if (port == nullptr) return Cidr::parse(doubt.port.interface) ? "matches no interface" : "doesn't exist";
  if (doubt.kind == Doubt::Kind::unknown) {
    if (!port->up) return "is down";
    return port->carrier ? "has no address" : "has no carrier";
  }
  if (doubt.kind == Doubt::Kind::slow) return "is on the management network";
  if (doubt.kind == Doubt::Kind::unpaired) return "shares no subnet with the ports of some peers";
  if (port->medium == Medium::loopback) return "is the loopback interface";
  if (is_filtered(situation, doubt)) return "is on a network that lets no job's connections through";
  return fmt::format("{}is on no wire that all nodes share",
                     port->ipv4() ? "has " + port->ipv4()->text() + " and " : "");
}

std::string describe(const Situation& situation, const Doubt& doubt) {
  const std::string choice =
      doubt.setting != nullptr
          ? fmt::format("{}={} ({})", doubt.setting->name, doubt.setting->value, origin_of(*doubt.setting))
          : fmt::format("{}'s default choice", doubt.library.title);
  return fmt::format("{}: {}: {} {}", situation.snapshot.name(doubt.port.node), choice,
                     printable(doubt.port.interface), state_of(situation, doubt));
}

struct Judgement {
  Confidence confidence;
  std::string experiment;
};

// None if a trial has shown the doubt to be wrong.
std::optional<Judgement> judge(const Situation& situation, const Doubt& doubt) {
  const Snapshot& snapshot = situation.snapshot;
  if (doubt.kind == Doubt::Kind::slow) return Judgement{Confidence::observed, ""};
  if (const CollectiveTrial* own =
          doubt.engine ? find_collective(snapshot, situation.fabric, *doubt.engine, false) : nullptr) {
    if (own->passed() && passed_by_chance(situation, doubt, *own)) return Judgement{Confidence::likely, ""};
    if (own->passed()) return std::nullopt;
    return Judgement{Confidence::proved,
                     fmt::format("{} passes with the planned settings; with yours, {}",
                                 engine_title(snapshot, *doubt.engine, doubt.port.node), own->error)};
  }
  const auto wanted = link_trial_for(situation.fabric, doubt);
  if (const LinkTrial* link = wanted ? situation.fabric.links.find(*wanted) : nullptr;
      link != nullptr && !link->passed()) {
    return Judgement{Confidence::proved,
                     fmt::format("a stream to {} passes over the planned port, and fails over {}: {}",
                                 snapshot.name(link->to.port.node), situation.name(doubt.port), link->error)};
  }
  if (doubt.kind == Doubt::Kind::unknown) return Judgement{Confidence::observed, ""};
  const Interface& port = snapshot.interface(doubt.port);
  const bool never_reachable =
      port.medium == Medium::loopback || any(situation.fabric.nodes, [&](NodeId other) {
        return other != doubt.port.node && port.ipv4() &&
               snapshot.facts(other).interface_with(port.ipv4()->ip) != nullptr;
      });
  // Untried, a library's default on a VPN or a routed port may well work.
  if (doubt.setting == nullptr && !never_reachable) return std::nullopt;
  return Judgement{never_reachable ? Confidence::likely : Confidence::possible, ""};
}

// One line for each group of nodes that need the same values.
Strings exports_for(const Situation& situation, const Strings& variables) {
  std::vector<std::pair<std::string, NodeIds>> groups;
  for (const auto& [node, plan] : situation.plan) {
    Strings assignments;
    for (const std::string& variable : variables) {
      const PlannedSetting* setting = plan.find(variable);
      if (setting != nullptr && setting->value)
        assignments.push_back(variable + "=" + shell_quote(*setting->value));
    }
    const std::string line =
        assignments.empty() ? "unset " + join(variables, " ") : "export " + join(assignments, " ");
    auto* group = first(groups, [&](const auto& each) { return each.first == line; });
    if (group == nullptr) group = &groups.emplace_back(line, NodeIds{});
    group->second.push_back(node);
  }
  return first_few(mapped(groups, [&](const auto& group) {
    return fmt::format("On {}: {}", situation.names(group.second), group.first);
  }));
}

// The classic case: the name is right on another node, because the cable joins ports of different names.
std::string crossing_note(const Situation& situation, const Doubt& doubt) {
  for (const Rail& rail : situation.fabric.chosen) {
    const Endpoint* own = rail.on(doubt.port.node);
    const Endpoint* other = first(
        rail.members, [&](const Endpoint& member) { return member.port.interface == doubt.port.interface; });
    if (own == nullptr || other == nullptr || other == own) continue;
    return fmt::format(" The wire joins {} to {}, so no single name fits both; the cabling itself is sound.",
                       situation.name(other->port), situation.name(own->port));
  }
  return "";
}

std::string summarise(const Situation& situation, const Doubt& doubt, const NodeIds& nodes) {
  const std::string where = situation.names(nodes);
  const std::string& interface = doubt.port.interface;
  if (doubt.kind == Doubt::Kind::unknown) {
    return fmt::format("Your {}={} fails on {}, where {} {}.{}", doubt.setting->name, doubt.setting->value,
                       where, interface, state_of(situation, doubt), crossing_note(situation, doubt));
  }
  if (doubt.kind == Doubt::Kind::slow) {
    return fmt::format(
        "Your {}={} sends the job over the management network on {}, although the fabric works.",
        doubt.setting->name, doubt.setting->value, where);
  }
  if (doubt.kind == Doubt::Kind::unpaired) {
    return fmt::format("Left to itself, {} pairs {} on {} with ports of other nodes that it can't reach.",
                       doubt.library.title, interface, where);
  }
  return fmt::format("{}, {} takes {} on {}, and other nodes can't reach it there.",
                     doubt.setting != nullptr ? "With your " + doubt.setting->name : "Left to itself",
                     doubt.library.title, interface, where);
}

void report(const Situation& situation, const std::vector<Doubt>& doubts, const char* cause,
            Diagnosis& diagnosis) {
  Finding finding{.cause = cause, .confidence = Confidence::possible};
  const Doubt* lead = nullptr;
  Strings variables;
  Strings experiments;
  for (const Doubt& doubt : doubts) {
    const auto judgement = judge(situation, doubt);
    if (!judgement) continue;
    if (lead == nullptr || judgement->confidence < finding.confidence) lead = &doubt;
    finding.confidence = std::min(finding.confidence, judgement->confidence);
    finding.nodes.push_back(doubt.port.node);
    finding.evidence.push_back(describe(situation, doubt));
    add_once(variables, doubt.library.variable);
    if (!judgement->experiment.empty() && experiments.size() < kMaxExperiments)
      add_once(experiments, judgement->experiment);
  }
  if (lead == nullptr) return;
  finding.nodes = distinct(finding.nodes);
  const auto is_like_lead = [&](const Doubt& doubt) {
    return doubt.kind == lead->kind && doubt.library.reader == lead->library.reader &&
           doubt.port.interface == lead->port.interface;
  };
  const NodeIds alike =
      nodes_of(mapped(filtered(doubts, is_like_lead), [](const Doubt& doubt) { return doubt.port; }));
  finding.summary = summarise(situation, *lead, alike);
  finding.evidence = first_few(finding.evidence);
  append(finding.evidence, experiments);
  finding.fix = exports_for(situation, variables);
  append(finding.fix, advice(cause, "run", {{"hosts", situation.host_arguments(situation.fabric.nodes)}}));
  diagnosis.findings.push_back(finding);
}

}  // namespace

void find_interface_faults(const Situation& situation, Diagnosis& diagnosis) {
  if (situation.fabric.layout == Layout::none) return;
  std::vector<Doubt> unknown;
  std::vector<Doubt> wrong;
  const auto doubts = find_doubts(situation.snapshot, situation.fabric);
  for (const Doubt& doubt : doubts) {
    // A library that stops at an unknown name on one node never gets to show what else would fail.
    const bool hidden = doubt.setting == nullptr &&
                        any(unknown, [&](const Doubt& each) { return each.engine == doubt.engine; });
    if (!hidden) (doubt.kind == Doubt::Kind::unknown ? unknown : wrong).push_back(doubt);
  }
  report(situation, unknown, "interface-unknown", diagnosis);
  report(situation, wrong, "interface-wrong", diagnosis);
}

}  // namespace allclear
