#pragma once

#include <fmt/core.h>

#include <functional>

#include "base/lists.h"
#include "rules/situation.h"

namespace allclear {

// Ways of making a finding that many rules share.

// The evidence against one node; none if it is sound.
using Accusation = std::function<Strings(NodeId, const Facts&)>;

// Adds `finding` against the nodes that have evidence, with their names for the {} of its summary.
// Returns it, or null if there are none.
Finding* blame(const Situation& situation, Diagnosis& diagnosis, Finding finding, const Accusation& accuse);

// The same for one that has its nodes and evidence.
Finding* add_finding(const Situation& situation, Diagnosis& diagnosis, Finding finding);

// That one line, or none.
inline Strings evidence_if(bool condition, std::string text) {
  return condition ? Strings{std::move(text)} : Strings{};
}

// Blames the nodes whose value isn't the one that most have; all of them if none is. "" is unknown.
Finding* blame_the_odd(const Situation& situation, Diagnosis& diagnosis, Finding finding,
                       const std::function<std::string(const Facts&)>& value_of);

// "GPU 0000:3b:00.0 FAULT" for each GPU whose fault isn't "".
Strings each_gpu(const Facts& facts, const std::function<std::string(const Gpu&)>& fault_of);

// The first finding with that cause, or null.
Finding* find_cause(Diagnosis& diagnosis, std::string_view cause);
// Whether any finding with that cause names the node.
bool is_blamed_for(const Diagnosis& diagnosis, std::string_view cause, NodeId node);

// Applies a rule about what is installed or set on a node, and marks its findings so.
template <auto rule>
void of_software(const Situation& situation, Diagnosis& diagnosis) {
  const size_t known = diagnosis.findings.size();
  rule(situation, diagnosis);
  for (size_t i = known; i < diagnosis.findings.size(); ++i) diagnosis.findings[i].of_software = true;
}

// Errors, then warnings, then notes; each in the order of the rules.
void sort_by_severity(Diagnosis& diagnosis);

// The nodes that all of the pairs have in common. Else those that are in several, if each pair has one. Else
// all.
NodeIds common_ends(const std::vector<NodeIds>& pairs);

}  // namespace allclear
