#include "rules/blame.h"

namespace allclear {

Finding* blame(const Situation& situation, Diagnosis& diagnosis, Finding finding, const Accusation& accuse) {
  for (const NodeId node : situation.fabric.nodes) {
    for (const std::string& line : accuse(node, situation.snapshot.facts(node))) {
      finding.nodes.push_back(node);
      finding.evidence.push_back(situation.snapshot.name(node) + ": " + line);
    }
  }
  return add_finding(situation, diagnosis, std::move(finding));
}

Finding* add_finding(const Situation& situation, Diagnosis& diagnosis, Finding finding) {
  if (finding.nodes.empty()) return nullptr;
  finding.nodes = distinct(finding.nodes);
  finding.evidence = first_few(finding.evidence);
  if (const size_t place = finding.summary.find("{}"); place != std::string::npos)
    finding.summary.replace(place, 2, situation.names(finding.nodes));
  return &diagnosis.findings.emplace_back(std::move(finding));
}

Finding* blame_the_odd(const Situation& situation, Diagnosis& diagnosis, Finding finding,
                       const std::function<std::string(const Facts&)>& value_of) {
  std::map<std::string, NodeIds> groups;
  size_t known = 0;
  for (const NodeId node : situation.fabric.nodes) {
    const std::string value = value_of(situation.snapshot.facts(node));
    if (value.empty()) continue;
    groups[value].push_back(node);
    ++known;
  }
  for (const auto& [value, nodes] : groups) {
    if (nodes.size() * 2 <= known) append(finding.nodes, nodes);
    finding.evidence.push_back(situation.names(nodes) + ": " + value);
  }
  return add_finding(situation, diagnosis, std::move(finding));
}

Strings each_gpu(const Facts& facts, const std::function<std::string(const Gpu&)>& fault_of) {
  Strings evidence;
  for (const Gpu& gpu : facts.gpus.devices) {
    const std::string fault = fault_of(gpu);
    if (!fault.empty()) evidence.push_back("GPU " + gpu.bus_id + " " + fault);
  }
  return evidence;
}

Finding* find_cause(Diagnosis& diagnosis, std::string_view cause) {
  return first(diagnosis.findings, [&](const Finding& finding) { return finding.cause == cause; });
}

bool is_blamed_for(const Diagnosis& diagnosis, std::string_view cause, NodeId node) {
  return any(diagnosis.findings,
             [&](const Finding& each) { return each.cause == cause && has(each.nodes, node); });
}

void sort_by_severity(Diagnosis& diagnosis) {
  std::stable_sort(diagnosis.findings.begin(), diagnosis.findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity < b.severity; });
}

NodeIds common_ends(const std::vector<NodeIds>& pairs) {
  std::map<NodeId, size_t> counts;
  for (const NodeIds& pair : pairs) {
    for (const NodeId node : distinct(pair)) ++counts[node];
  }
  const NodeIds involved = mapped(counts, [](const auto& entry) { return entry.first; });
  NodeIds common = filtered(involved, [&](NodeId node) { return counts[node] == pairs.size(); });
  if (!common.empty()) return common;
  // A bad node spoils the stream to it and the one from it, and each of its neighbours has only one of those.
  const auto is_repeated = [&](NodeId node) { return counts[node] > 1; };
  const bool explain_all = all(pairs, [&](const NodeIds& pair) { return any(pair, is_repeated); });
  return explain_all ? filtered(involved, is_repeated) : involved;
}

}  // namespace allclear
