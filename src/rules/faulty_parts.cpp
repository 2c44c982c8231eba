#include "base/units.h"
#include "libraries/ceiling.h"
#include "libraries/engines.h"
#include "libraries/nodes_alone.h"
#include "rules/blame.h"
#include "rules/rules.h"
#include "schedule/bisection.h"
#include "topology/rdma_cards.h"

namespace allclear {
namespace {

// "GPU 3 (0000:5d:00.0, beside mlx5_5)"
std::string describe_suspect(const Facts& facts, size_t index, bool with_card) {
  if (index >= facts.gpus.devices.size()) return fmt::format("GPU {}", index);
  const Gpu& gpu = facts.gpus.devices[index];
  Strings cards;
  const std::vector<PciDevice> places = gpu_places(facts);
  for (const RdmaPort& port : facts.rdma) {
    const auto beside = gpu_beside(places, port);
    if (with_card && port.active() && beside && places[*beside].address == gpu.bus_id)
      add_once(cards, port.device);
  }
  return fmt::format("GPU {} ({}{})", index, gpu.bus_id, cards.empty() ? "" : ", beside " + listed(cards));
}

std::string describe_part(const Situation& situation, const CollectiveTrial& trial) {
  const NodeIds nodes = mapped(trial.participants, [](const Participant& each) { return each.node; });
  const Strings gpus = mapped(trial.participants[0].gpus, [](size_t gpu) { return std::to_string(gpu); });
  const std::string part = (gpus.empty() ? "" : "GPU " + listed(gpus) + " of ") + situation.names(nodes);
  if (!trial.finished()) return part + ": " + trial.error;
  if (!trial.passed()) return part + ": " + counted(static_cast<size_t>(trial.wrong()), "wrong element");
  return fmt::format("{}: {} GB/s", part,
                     format_figure(measure(situation.snapshot, situation.fabric, trial).bus_bandwidth()));
}

void add_what_bisection_found(const Situation& situation, const Bisection& found, Finding& finding) {
  if (found.with_them == nullptr) return;
  const Facts& facts = situation.snapshot.facts(found.nodes[0]);
  const Strings gpus =
      mapped(found.gpus, [&](size_t gpu) { return describe_suspect(facts, gpu, !found.is_within_node); });
  finding.summary += fmt::format(" Trials of parts narrow it down to {}{}.",
                                 gpus.empty() ? "" : listed(gpus) + " of ", situation.names(found.nodes));
  finding.evidence.push_back(describe_part(situation, *found.with_them));
  finding.evidence.push_back(describe_part(situation, *found.without_them));
}

std::string fault_when_alone(const Facts& facts, const NodeAlone& alone) {
  if (!alone.failure.empty()) return "alone, it fails: " + alone.failure;
  const Ceiling ceiling = ceiling_within_node(facts, *alone.measured);
  return fmt::format("alone, it reaches {} GB/s, {:.0f}% of the {} GB/s of {}",
                     format_figure(alone.measured->bus_bandwidth()), 100 * ceiling.share_of(*alone.measured),
                     format_figure(*ceiling.gigabytes), ceiling.basis);
}

bool is_known_to_be_slow(const Diagnosis& diagnosis, NodeId node) {
  return any(std::array{"nvlink-down", "gpu-throttled", "p2p-broken"},
             [&](const char* cause) { return is_blamed_for(diagnosis, cause, node); });
}

bool is_part_with_wrong_values(const CollectiveTrial& trial) {
  return trial.extent != Extent::whole && trial.wrong() > 0;
}

// A finding without nodes, if each passes alone.
Finding nodes_faulty_alone(const Situation& situation, const Diagnosis& diagnosis) {
  Finding finding{.cause = "link-slow",
                  .summary = "NCCL is slow within {}, with no network in the way.",
                  .advice = "part"};
  for (const NodeAlone& alone : nodes_alone(situation.snapshot, situation.fabric)) {
    if (!alone.is_faulty() || is_known_to_be_slow(diagnosis, alone.node)) continue;
    finding.nodes.push_back(alone.node);
    finding.evidence.push_back(situation.snapshot.name(alone.node) + ": " +
                               fault_when_alone(situation.snapshot.facts(alone.node), alone));
    if (alone.failure.empty()) continue;
    finding.cause = "unexplained";
    finding.summary = "NCCL fails within {}, with no network in the way.";
  }
  return finding;
}

}  // namespace

void find_faulty_parts(const Situation& situation, Diagnosis& diagnosis) {
  const CollectiveTrial* whole = find_collective(situation.snapshot, situation.fabric, Engine::nccl, true);
  if (whole == nullptr) return;
  const Bisection found = bisect(situation.snapshot, situation.fabric);
  Finding finding = nodes_faulty_alone(situation, diagnosis);
  if (finding.nodes.empty()) {
    // On the way between nodes, a card with too few lanes explains it too.
    const bool is_known = any(found.nodes, [&](NodeId node) {
      const bool has_narrow_card = whole->passed() && is_blamed_for(diagnosis, "pcie-degraded", node);
      return has_narrow_card || is_known_to_be_slow(diagnosis, node);
    });
    if (found.with_them == nullptr || is_known) return;
    finding.nodes = found.nodes;
    finding.summary = "NCCL is slow, although each link is fast by itself.";
  }
  if (whole->passed()) {
    if (any(situation.snapshot.collectives, is_part_with_wrong_values)) finding.severity = Severity::error;
    add_what_bisection_found(situation, found, *add_finding(situation, diagnosis, finding));
    diagnosis.below_hardware = true;
    return;
  }
  // One rank's fault reaches all the others, so the failure of the whole has named all nodes, or none.
  Finding* failure = first(diagnosis.findings, [](const Finding& each) {
    return each.cause == "unexplained" && each.severity == Severity::error;
  });
  if (failure == nullptr) return;
  failure->nodes = finding.nodes;
  failure->advice = "part";
  if (whole->finished()) failure->summary = "The all-reduce through NCCL gave wrong values.";
  append(failure->evidence, first_few(finding.evidence));
  add_what_bisection_found(situation, found, *failure);
}

}  // namespace allclear
