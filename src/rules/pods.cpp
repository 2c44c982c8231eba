#include "rules/pods.h"

#include "base/units.h"
#include "causes/catalogue.h"
#include "inventory/ranges.h"
#include "rules/blame.h"
#include "rules/rules.h"
#include "topology/shared_networks.h"

namespace allclear {
namespace {

constexpr size_t kMaxPodsLocated = 6;
constexpr std::array kCausesThatFixRepairs = {"address-duplicate", "address-missing", "firewall",
                                              "link-down",         "miscabled",       "mtu-mismatch",
                                              "no-route",          "subnet-ambiguous"};

const std::optional<Pod>& pod_of(const Situation& situation, NodeId node) {
  return situation.snapshot.nodes[node].host.pod;
}

Strings machines_of(const Situation& situation, const NodeIds& nodes) {
  Strings machines;
  for (const NodeId node : nodes) {
    const auto& pod = pod_of(situation, node);
    if (pod && !pod->machine.empty()) add_once(machines, pod->machine);
  }
  return machines;
}

// "pod w-0 is on the node gpu7, pod w-1 is on the node gpu9"
std::string locate_pods(const Situation& situation, const NodeIds& nodes) {
  Strings places;
  for (const NodeId node : nodes) {
    const auto& pod = pod_of(situation, node);
    if (pod && !pod->machine.empty())
      places.push_back(fmt::format("pod {} is on the node {}", situation.snapshot.name(node), pod->machine));
  }
  return join(first_few(places, kMaxPodsLocated), ", ");
}

// Between machines, silence on every port suggests NAT. Kubernetes has none between pods, and a pod has no
// sshd whose answer would tell a filter from a missing route.
void blame_policy_instead_of_nat(const Situation& situation, Finding& finding, const Pod& pod) {
  const bool saw_nat =
      any(situation.snapshot.links, [](const LinkTrial& link) { return link.seen_as.has_value(); });
  if (finding.cause != "no-route" || finding.advice != "nat" || pod.host_network || saw_nat) return;
  finding.cause = "firewall";
  finding.advice.clear();
  finding.summary = fmt::format(
      "Connections between the pods get no answer at {}. A NetworkPolicy does that, and so does a broken pod "
      "network.",
      situation.names(finding.nodes));
  for (std::string& line : finding.evidence) line = line.substr(0, line.find("; ssh's port"));
}

Strings fix_for_pods(const Situation& situation, const Finding& finding, const Host& host) {
  const Pod& pod = *host.pod;
  const Placeholders values = {{"resource", pod.rdma_resources.empty() ? "rdma/hca" : pod.rdma_resources[0]},
                               {"sidecar", pod.sidecar},
                               {"kubectl", kubectl_line(host.access)}};
  const bool is_filter = finding.cause == "firewall";
  // A mesh's proxy accepts a connection and then breaks it, which no other rule explains.
  const bool has_odd_stream =
      finding.cause == "unexplained" &&
      any(situation.snapshot.links, [](const LinkTrial& link) { return !link.passed(); });
  Strings fix;
  if ((is_filter || has_odd_stream) && !pod.sidecar.empty()) fix = advice("firewall", "pod-sidecar", values);
  // Network policies don't apply to a pod on its machine's network.
  const bool has_usual_fix = is_filter ? !pod.host_network : finding.advice.empty();
  if (has_usual_fix) append(fix, advice(finding.cause, "kubernetes", values));
  const Strings machines = machines_of(situation, situation.fabric.nodes);
  const bool is_repairable = has(kCausesThatFixRepairs, finding.cause);
  if (!fix.empty() || !is_repairable || machines.empty()) return fix;
  if (!pod.host_network)
    return {
        "A pod's interfaces are set up by the cluster's network plug-in, or by a "
        "NetworkAttachmentDefinition. Change them there."};
  return {"These pods use their machines' network. This shows what to change there: allclear fix " +
          join(mapped(fold_ranges(machines), shell_quote), " ")};
}

}  // namespace

void find_missing_pod_resources(const Situation& situation, Diagnosis& diagnosis) {
  blame(situation, diagnosis,
        {.cause = "shm-too-small",
         .severity = Severity::note,
         .summary = "On {}, /dev/shm has Kubernetes' default size, which is too small for data loaders, and "
                    "for several ranks in a pod."},
        [&](NodeId node, const Facts& facts) {
          const int64_t bytes = facts.system.shm_bytes.value_or(0);
          return evidence_if(pod_of(situation, node) && bytes == kDockersShm &&
                                 !is_blamed_for(diagnosis, "shm-too-small", node),
                             "it has " + format_bytes(bytes));
        });
  if (situation.fabric.layout == Layout::single) return;
  const NodeIds sharers =
      mapped(first_on_same_network(situation.snapshot), [](const auto& entry) { return entry.first; });
  if (!sharers.empty())
    diagnosis.not_checked.push_back(
        {"links", fmt::format("those of {} were tried through another pod on the same machine",
                              situation.names(sharers))});
  const auto unrequested_devices = [&](NodeId node, const Facts& facts) {
    const auto& pod = pod_of(situation, node);
    // A privileged pod has the devices without asking.
    const bool has_devices = facts.verbs && !facts.verbs->opened.empty();
    if (!pod || pod->requests_rdma || has_devices || is_blamed_for(diagnosis, "rdma-device-missing", node))
      return Strings{};
    return evidence_if(!pod->rdma_resources.empty(), "its node offers " + listed(pod->rdma_resources));
  };
  const Finding* without_rdma = blame(situation, diagnosis,
                                      {.cause = "rdma-device-missing",
                                       .summary = "On {}, the pod requests none of its node's RDMA devices, "
                                                  "so jobs fall back to TCP without a word."},
                                      unrequested_devices);
  diagnosis.below_hardware |= without_rdma != nullptr;
}

void reword_for_pods(const Situation& situation, Diagnosis& diagnosis) {
  for (Finding& finding : diagnosis.findings) {
    if (finding.nodes.empty() || !pod_of(situation, finding.nodes[0])) continue;
    blame_policy_instead_of_nat(situation, finding, *pod_of(situation, finding.nodes[0]));
    if (const std::string places = locate_pods(situation, finding.nodes); !places.empty())
      add_once(finding.evidence, places);
    const Strings fix = fix_for_pods(situation, finding, situation.snapshot.nodes[finding.nodes[0]].host);
    if (!fix.empty()) finding.fix = fix;
  }
}

}  // namespace allclear
