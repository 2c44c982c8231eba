#include "rules/exclusions.h"

#include "base/lists.h"
#include "causes/catalogue.h"

namespace allclear {
namespace {

bool is_the_users(const Finding& finding) {
  const CauseScope scope = cause_by_id(finding.cause).scope;
  return scope == CauseScope::setting || scope == CauseScope::job;
}

bool excludes(const Situation& situation, const Diagnosis& diagnosis, const Finding& finding) {
  if (finding.severity == Severity::note || is_the_users(finding)) return false;
  const size_t count = situation.snapshot.nodes.size();
  const bool names_all = finding.nodes.size() == count;
  // What no node has is a typo, or was never installed. What is merely a warning, the planned settings get
  // around.
  if (finding.of_software) return finding.severity == Severity::error && !names_all;
  if (finding.cause == "unexplained") {
    // Ranks fail one after another, so those that said so first are not thereby guilty.
    const bool has_likelier_cause =
        finding.advice.empty() && any(diagnosis.findings, [](const Finding& other) {
          return other.severity != Severity::note && is_the_users(other);
        });
    return !has_likelier_cause && (count == 1 || !names_all);
  }
  // A mesh without routes, or a filter on every node, is how the cluster was built.
  const bool job_runs_well = !diagnosis.has(Severity::error) && !diagnosis.below_hardware;
  const bool of_network = cause_by_id(finding.cause).scope == CauseScope::link || finding.cause == "firewall";
  return !(of_network && names_all && count > 1 && job_runs_well);
}

}  // namespace

NodeIds faulty_nodes(const Situation& situation, const Diagnosis& diagnosis) {
  NodeIds culprits;
  for (const Finding& finding : diagnosis.findings) {
    if (excludes(situation, diagnosis, finding)) append(culprits, finding.nodes);
  }
  return distinct(culprits);
}

NodeIds healthy_nodes(const Situation& situation, const Diagnosis& diagnosis) {
  const NodeIds culprits = faulty_nodes(situation, diagnosis);
  if (culprits.empty()) return {};
  return filtered(situation.fabric.nodes,
                  [&](NodeId node) { return !std::binary_search(culprits.begin(), culprits.end(), node); });
}

}  // namespace allclear
