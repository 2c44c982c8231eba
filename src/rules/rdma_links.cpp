#include "causes/catalogue.h"
#include "rules/blame.h"
#include "rules/rules.h"
#include "topology/rail_crossings.h"

namespace allclear {
namespace {

std::string describe(const Situation& situation, const RdmaTrial& trial) {
  const std::string outcome =
      trial.wrong > 0 ? fmt::format("{} words arrived changed", trial.wrong) : trial.error;
  return fmt::format("{} to {}: {}{}", situation.name(trial.from), situation.name(trial.to),
                     trial.failed_on ? "on " + situation.snapshot.name(*trial.failed_on) + ", " : "",
                     outcome);
}

struct Failures {
  Finding unreachable{.cause = "rdma-unreachable",
                      .summary = "RDMA packets don't get through to {}, although TCP does."};
  Finding narrow{.cause = "mtu-mismatch",
                 .confidence = Confidence::proved,
                 .summary = "The path at {} loses RDMA's large packets."};
  Finding other{.cause = "unexplained", .summary = "RDMA writes failed at {}."};
  std::vector<NodeIds> unreachable_ends;
};

// Adds a failed write to the finding for its kind of failure.
void classify_write(const Situation& situation, const RdmaRail& rail, const RdmaTrial& trial,
                    Failures& failures) {
  const NodeIds ends = {trial.from.node, trial.to.node};
  const auto smaller = with_small_packets(trial);
  const RdmaTrial* retried = smaller ? situation.fabric.rdma.find(*smaller) : nullptr;
  const bool unresolved = trial.stage == RdmaStage::connect && trial.timed_out();
  const bool low_limit =
      trial.failed_on && contains(trial.error, "Cannot allocate memory") &&
      !situation.snapshot.facts(*trial.failed_on).verbs.value_or(Verbs{}).pinning_error.empty();
  if (low_limit) return;
  if (retried != nullptr && retried->passed()) {
    append(failures.narrow.nodes, ends);
    failures.narrow.evidence.push_back(fmt::format("{}; with packets of {} bytes instead of {}, it passes",
                                                   describe(situation, trial), retried->used_mtu,
                                                   trial.used_mtu));
  } else if (unresolved || (trial.stage == RdmaStage::small_write && !trial.failed_on)) {
    // Where the data arrived, it was the acknowledgement that the sender never got.
    failures.unreachable_ends.push_back(
        unresolved ? ends : NodeIds{trial.arrived ? trial.from.node : trial.to.node});
    failures.unreachable.evidence.push_back(
        describe(situation, trial) +
        (trial.arrived ? "; the data arrived, and its acknowledgement didn't" : ""));
    if (rail.is_infiniband()) {
      failures.unreachable.confidence = Confidence::likely;
      failures.unreachable.advice = "infiniband";
    }
  } else {
    append(failures.other.nodes, trial.failed_on ? NodeIds{*trial.failed_on} : ends);
    failures.other.evidence.push_back(describe(situation, trial));
    if (trial.wrong > 0) failures.other.severity = Severity::error;
  }
}

// A card's own RoCE bypasses the host's packet filter. Soft-RoCE's doesn't.
std::vector<Port> filterable_ports(const Situation& situation, const NodeIds& nodes) {
  std::vector<Port> ports;
  for (const RdmaRail& rail : situation.fabric.rdma.rails) {
    for (const RdmaMember& member : rail.members) {
      const Interface* port = member.address
                                  ? situation.snapshot.facts(member.end.node).interface_with(*member.address)
                                  : nullptr;
      if (rail.state == RailState::failing && has(nodes, member.end.node) && !member.port->pci &&
          port != nullptr)
        ports.push_back({member.end.node, port->name});
    }
  }
  return ports;
}

std::string describe_entry(const RdmaMember& member, int index) {
  const Gid* gid = first(member.port->gids, [&](const Gid& each) { return each.index == index; });
  return fmt::format("on {}, GID {} is {}, and its fabric address is at {}", member.end.device, index,
                     gid != nullptr ? gid->address.text() + " (" + gid->type + ")" : "empty",
                     member.end.gid_index.value_or(0));
}

void find_wrong_gid_indexes(const Situation& situation, Diagnosis& diagnosis) {
  Finding finding{.cause = "rdma-gid", .confidence = Confidence::proved};
  Strings experiments;
  Strings indexes;
  for (const RdmaRail& rail : situation.fabric.rdma.rails) {
    const auto trials = mapped(with_one_gid_index(situation.snapshot, rail),
                               [&](const RdmaTrial& wanted) { return situation.fabric.rdma.find(wanted); });
    const auto failed =
        filtered(trials, [](const RdmaTrial* trial) { return trial != nullptr && !trial->passed(); });
    if (failed.empty()) continue;
    experiments.push_back("writes pass with each node's own index; with that one, " +
                          describe(situation, *failed[0]));
    const int usual = usual_gid_index(rail);
    for (const RdmaMember& member : rail.members) {
      const int index = one_gid_index(situation.snapshot.facts(member.end.node), usual);
      indexes.push_back(
          fmt::format("{} for {}", member.end.gid_index.value_or(0), situation.name(member.end)));
      if (index == member.end.gid_index) continue;
      finding.nodes.push_back(member.end.node);
      finding.evidence.push_back(situation.snapshot.name(member.end.node) + ": " +
                                 describe_entry(member, index));
    }
  }
  if (finding.nodes.empty()) return;
  const std::string own = situation.snapshot.facts(finding.nodes[0]).value_of("NCCL_IB_GID_INDEX");
  finding.summary =
      parse_integer(own).value_or(-1) >= 0
          ? "On {}, your NCCL_IB_GID_INDEX=" + own + " is not the RoCE v2 entry of the fabric address."
          : "The GID table of {} is in another order than its peers', so one index for all nodes fails.";
  finding.fix = advice("rdma-gid", "");
  append(finding.fix, advice("rdma-gid", "index", {{"indexes", listed(indexes, 8)}}));
  append(add_finding(situation, diagnosis, finding)->evidence, first_few(experiments, 2));
}

// Returns the failed writes that it explains.
std::vector<const RdmaTrial*> find_swapped_rails(const Situation& situation, Diagnosis& diagnosis) {
  Finding finding{.cause = "miscabled",
                  .confidence = Confidence::proved,
                  .summary = "At {}, InfiniBand cables are swapped between rails.",
                  .advice = "rails"};
  std::vector<const RdmaTrial*> explained;
  std::vector<NodeIds> ends;
  for (const SwapTrial& swap : swap_trials(situation.fabric.rdma)) {
    const RdmaTrial* crossed = situation.fabric.rdma.find(swap.crossed);
    if (crossed == nullptr || !crossed->passed()) continue;
    explained.push_back(swap.failed);
    ends.push_back({crossed->from.node, crossed->to.node});
    finding.evidence.push_back(fmt::format("{} reaches {}, and not {}", situation.name(crossed->from),
                                           situation.name(crossed->to), swap.failed->to.device));
  }
  finding.nodes = common_ends(ends);
  add_finding(situation, diagnosis, finding);
  return explained;
}

}  // namespace

void find_rdma_link_faults(const Situation& situation, Diagnosis& diagnosis) {
  const size_t known = diagnosis.findings.size();
  const auto swapped = find_swapped_rails(situation, diagnosis);
  Failures failures;
  Finding no_gid{.cause = "rdma-gid",
                 .summary = "On {}, a fabric address has no RoCE v2 entry in the GID table.",
                 .advice = "absent"};
  for (const RdmaRail& rail : situation.fabric.rdma.rails) {
    for (const RdmaTrial* trial : situation.fabric.rdma.results_of(rail)) {
      if (!trial->passed() && !has(swapped, trial)) classify_write(situation, rail, *trial, failures);
    }
    for (const RdmaMember& member : rail.members) {
      if (!member.address || member.end.gid_index || !situation.snapshot.facts(member.end.node).verbs)
        continue;
      no_gid.nodes.push_back(member.end.node);
      no_gid.evidence.push_back(
          fmt::format("{} lacks {}", situation.name(member.end), member.address->text()));
    }
  }
  failures.unreachable.nodes = common_ends(failures.unreachable_ends);
  failures.unreachable.ports = filterable_ports(situation, failures.unreachable.nodes);
  add_finding(situation, diagnosis, no_gid);
  add_finding(situation, diagnosis, failures.unreachable);
  if (find_cause(diagnosis, "mtu-mismatch") == nullptr) add_finding(situation, diagnosis, failures.narrow);
  add_finding(situation, diagnosis, failures.other);
  diagnosis.below_hardware |= diagnosis.findings.size() > known;
  find_wrong_gid_indexes(situation, diagnosis);
}

}  // namespace allclear
