#include "rules/changes.h"

#include <set>

#include "causes/catalogue.h"
#include "model/dates.h"
#include "rules/blame.h"
#include "rules/rules.h"
#include "rules/traits.h"

namespace allclear {
namespace {

// By the name that the user gave, or else by the node's own, as after `check` and then `check 10.0.0.1`.
std::map<NodeId, NodeId> earlier_places(const Snapshot& before, const Snapshot& after) {
  const auto typed_name = [](const Node& node) {
    return fmt::format("{}:{}", lower(node.host.name), node.host.ssh_port.value_or(22));
  };
  const auto own_name = [](const Node& node) { return node.facts ? node.facts->identity.host_name : ""; };
  std::map<NodeId, NodeId> places;
  std::set<NodeId> taken;
  const auto match_by = [&](const auto& name_of_node) {
    std::multimap<std::string, NodeId> free;
    for (NodeId old = 0; old < before.nodes.size(); ++old) {
      if (!taken.contains(old)) free.emplace(name_of_node(before.nodes[old]), old);
    }
    for (NodeId node = 0; node < after.nodes.size(); ++node) {
      const std::string name = name_of_node(after.nodes[node]);
      if (places.contains(node) || name.empty() || free.count(name) != 1) continue;
      places[node] = free.extract(name).mapped();
      taken.insert(places[node]);
    }
  };
  match_by(typed_name);
  match_by(own_name);
  return places;
}

std::vector<Change> membership_changes(const Snapshot& before, const Snapshot& after,
                                       const std::map<NodeId, NodeId>& places) {
  const auto state = [](const Snapshot& snapshot, NodeId node) {
    return snapshot.is_live(node) ? "reached" : "not reached";
  };
  std::vector<Change> changes;
  std::set<NodeId> kept;
  for (NodeId node = 0; node < after.nodes.size(); ++node) {
    if (!places.contains(node)) {
      changes.push_back({after.name(node), "node", "not named", state(after, node)});
      continue;
    }
    const NodeId old = places.at(node);
    kept.insert(old);
    if (before.is_live(old) == after.is_live(node)) continue;
    // A finding names it already.
    const Loss loss = after.is_live(node) ? Loss::none : Loss::software;
    changes.push_back({after.name(node), "node", state(before, old), state(after, node), loss});
  }
  for (NodeId old = 0; old < before.nodes.size(); ++old) {
    if (!kept.contains(old)) changes.push_back({before.name(old), "node", state(before, old), "not named"});
  }
  return changes;
}

void add_differences(const std::string& node, const Traits& before, const Traits& after, Loss loss_if_less,
                     std::vector<Change>& changes) {
  for (const auto& [what, now] : after) {
    const auto old = before.find(what);
    if (old == before.end() || old->second.text == now.text) continue;
    const bool is_less = now.level && now.level < old->second.level;
    changes.push_back({node, what, old->second.text, now.text, is_less ? loss_if_less : Loss::none});
  }
}

std::vector<Change> survey_changes(const std::string& node, const Facts& before, const Facts& after) {
  Strings ports = lasting_ports(before);
  for (const std::string& port : lasting_ports(after)) add_once(ports, port);
  Traits old_hardware = hardware_traits(before, ports);
  Traits new_hardware = hardware_traits(after, ports);
  old_hardware.merge(lacking_rdma_ports(before, after));
  new_hardware.merge(lacking_rdma_ports(after, before));
  std::vector<Change> changes;
  add_differences(node, old_hardware, new_hardware, Loss::hardware, changes);
  add_differences(node, software_traits(before, after), software_traits(after, before), Loss::software,
                  changes);
  return changes;
}

// The gravest severity of each cause on each node. What a job does meanwhile is no change of the cluster.
std::map<std::pair<NodeId, std::string>, Severity> faults_by_node(const Diagnosis& diagnosis) {
  std::map<std::pair<NodeId, std::string>, Severity> faults;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity == Severity::note || cause_by_id(finding.cause).scope == CauseScope::job) continue;
    for (const NodeId node : finding.nodes) faults.emplace(std::pair(node, finding.cause), finding.severity);
  }
  return faults;
}

std::vector<Change> finding_changes(const Assessment& earlier, const Assessment& now,
                                    const std::vector<SameNode>& nodes) {
  const auto old_faults = faults_by_node(earlier.diagnosis);
  const auto new_faults = faults_by_node(now.diagnosis);
  std::set<std::string> causes;
  for (const auto* faults : {&old_faults, &new_faults}) {
    for (const auto& entry : *faults) causes.insert(entry.first.second);
  }
  const auto severity_in = [](const auto& faults, NodeId node, const std::string& cause) {
    const auto found = faults.find({node, cause});
    return found == faults.end() ? Severity::note : found->second;
  };
  const auto in_words = [](Severity severity) {
    return severity == Severity::note ? "none" : name_of(severity);
  };
  std::vector<Change> changes;
  for (const std::string& cause : causes) {
    for (const SameNode& node : nodes) {
      const Severity before = severity_in(old_faults, node.before, cause);
      const Severity after = severity_in(new_faults, node.after, cause);
      if (before == after) continue;
      changes.push_back({now.situation.snapshot.name(node.after), "finding " + cause, in_words(before),
                         in_words(after), after < before ? Loss::software : Loss::none});
    }
  }
  return changes;
}

void add_finding_for_losses(const History& history, Assessment& now) {
  const Snapshot& snapshot = now.situation.snapshot;
  Finding finding{.cause = "worse-than-baseline"};
  std::set<std::string> losers;
  for (const Change& change : history.changes) {
    if (change.loss != Loss::hardware) continue;
    const std::string place = change.node.empty() ? "" : change.node + ", ";
    finding.evidence.push_back(
        fmt::format("{}{}: {} -> {}", place, change.what, change.before, change.after));
    losers.insert(change.node);
  }
  if (losers.empty()) return;
  finding.nodes =
      filtered(snapshot.live_nodes(), [&](NodeId node) { return losers.contains(snapshot.name(node)); });
  const std::string date = date_in_words(history.date);
  finding.summary = fmt::format(
      "{} less hardware or speed than in the baseline{}.",
      finding.nodes.empty() ? "The cluster has" : "On " + now.situation.names(finding.nodes) + ", there is",
      date.empty() ? "" : " of " + date);
  finding.evidence = first_few(finding.evidence, 3);
  finding.fix = advice(finding.cause, "");
  std::vector<Finding>& findings = now.diagnosis.findings;
  const auto notes = std::find_if(findings.begin(), findings.end(),
                                  [](const Finding& each) { return each.severity == Severity::note; });
  findings.insert(notes, finding);
  now.diagnosis.below_hardware = true;
  now.verdict = verdict_of(now.diagnosis);
}

}  // namespace

Result<History> compare_with_earlier(const Assessment& earlier, Assessment& now) {
  const Snapshot& before = earlier.situation.snapshot;
  const Snapshot& after = now.situation.snapshot;
  const std::map<NodeId, NodeId> places = earlier_places(before, after);
  if (places.empty()) {
    const Strings names = mapped(before.nodes, [](const Node& node) { return node.host.name; });
    return Error{fmt::format("it has none of these nodes, but {}", listed(names))};
  }
  std::vector<SameNode> nodes;
  for (const auto& [node, old] : places) {
    if (before.is_live(old) && after.is_live(node)) nodes.push_back({.before = old, .after = node});
  }

  History history{.date = before.date, .changes = membership_changes(before, after, places)};
  for (const SameNode& node : nodes) {
    append(history.changes,
           survey_changes(after.name(node.after), before.facts(node.before), after.facts(node.after)));
  }
  const auto has_all_trials = [](const Snapshot& each) { return !each.request.passive && !each.out_of_time; };
  if (has_all_trials(before) && has_all_trials(after)) {
    append(history.changes, cabling_changes(earlier.situation, now.situation, nodes));
    append(history.changes,
           speed_changes(earlier.situation, now.situation, nodes, now.diagnosis.not_checked));
  } else {
    now.diagnosis.not_checked.push_back(
        {"baseline", "cabling and measured speeds are compared only between two full checks"});
  }
  // The two kinds of check find different things in the same cluster.
  if (before.request.passive == after.request.passive)
    append(history.changes, finding_changes(earlier, now, nodes));
  std::stable_partition(history.changes.begin(), history.changes.end(), std::mem_fn(&Change::is_worse));
  add_finding_for_losses(history, now);
  return history;
}

}  // namespace allclear
