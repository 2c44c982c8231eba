#include "base/units.h"
#include "rules/blame.h"
#include "rules/medians.h"
#include "rules/rules.h"
#include "topology/pairs.h"
#include "topology/slow_links.h"

namespace allclear {
namespace {

std::string describe(const Situation& situation, const LinkTrial& link, double usual) {
  return fmt::format("{} to {}: {}, against {} on other links", situation.name(link.from.port),
                     situation.name(link.to.port), format_bit_rate(link.bits_per_second()),
                     format_bit_rate(usual));
}

// Between unequal ports, TCP sends the smaller packets. What that can cost is left to `mtu-mismatch`.
double allowance_for_mtu(const Snapshot& snapshot, const LinkTrial& link) {
  const auto [small, large] =
      std::minmax(snapshot.interface(link.from.port).mtu, snapshot.interface(link.to.port).mtu);
  return small > 0 ? static_cast<double>(large) / small : 1;
}

// A port is blamed only if it is slow twice more, with other partners where there are any.
void add_slow_streams(const Situation& situation, Finding& finding) {
  for (const Suspect& suspect : find_suspects(situation.snapshot, situation.fabric)) {
    for (size_t end = 0; end < suspect.retrials.size(); ++end) {
      const LinkTrial* again = suspect.proof_against(situation.fabric, end);
      if (again == nullptr || again->bits_per_second() * allowance_for_mtu(situation.snapshot, *again) >=
                                  kSlowShare * suspect.usual_rate)
        continue;
      const Port& port = end == 0 ? again->from.port : again->to.port;
      finding.nodes.push_back(port.node);
      finding.values.emplace("port", shell_quote(port.interface));
      add_once(finding.evidence, describe(situation, *again, suspect.usual_rate));
    }
  }
}

// What is left when the slow nodes are known: a path between two good ones, as through a switch's uplink.
void add_slow_pairs(const Situation& situation, Finding& finding) {
  if (!situation.snapshot.request.all_pairs) return;
  const NodeIds known = finding.nodes;
  std::vector<NodeIds> ends;
  auto streams = mapped(all_pair_streams(situation.fabric),
                        [&](const LinkTrial& wanted) { return situation.fabric.links.find(wanted); });
  std::erase(streams, nullptr);
  const Suspect yardstick{.usual_rate = usual_rate_of(streams)};
  for (const LinkTrial& wanted : slow_pairs_again(situation.fabric)) {
    const LinkTrial* again = situation.fabric.links.find(wanted);
    if (again == nullptr || !yardstick.is_slow(*again) || has(known, wanted.from.port.node) ||
        has(known, wanted.to.port.node))
      continue;
    ends.push_back({wanted.from.port.node, wanted.to.port.node});
    finding.evidence.push_back(describe(situation, *again, yardstick.usual_rate));
  }
  append(finding.nodes, common_ends(ends));
}

// Only a port that is slower than most of its rail: a cluster may be built of two kinds.
void add_negotiated_speeds(const Situation& situation, Finding& finding) {
  for (const Rail& rail : situation.fabric.chosen) {
    const auto speed_of = [&](const Endpoint& member) {
      return situation.snapshot.interface(member.port).line_rate_mbps().value_or(0);
    };
    const int usual = upper_median(mapped(rail.members, speed_of));
    for (const Endpoint& member : rail.members) {
      if (rail.network != Network::fabric || speed_of(member) == 0 || speed_of(member) >= usual) continue;
      finding.nodes.push_back(member.port.node);
      finding.values.emplace("port", shell_quote(member.port.interface));
      finding.evidence.push_back(
          fmt::format("{} has negotiated {}, and its peers {}", situation.name(member.port),
                      format_bit_rate(speed_of(member) * 1e6), format_bit_rate(usual * 1e6)));
    }
  }
}

// InfiniBand has no interface whose speed would tell.
void add_negotiated_rates(const Situation& situation, Finding& finding) {
  const auto rate_of = [](const RdmaMember& member) { return member.port->rate_gbps.value_or(0); };
  for (const RdmaRail& rail : situation.fabric.rdma.rails) {
    if (!rail.is_infiniband()) continue;
    const double usual = upper_median(mapped(rail.members, rate_of));
    for (const RdmaMember& member : rail.members) {
      if (rate_of(member) == 0 || rate_of(member) >= usual) continue;
      if (finding.nodes.empty()) finding.advice = "infiniband";
      finding.nodes.push_back(member.end.node);
      finding.values.emplace("port", shell_quote(member.end.device));
      finding.evidence.push_back(fmt::format("{} has negotiated {:g} Gb/s, and its peers {:g}",
                                             situation.name(member.end), rate_of(member), usual));
    }
  }
}

void add_slow_writes(const Situation& situation, Finding& finding) {
  std::vector<NodeIds> ends;
  for (const RdmaRail& rail : situation.fabric.rdma.rails) {
    for (const RdmaTrial* trial : situation.fabric.rdma.results_of(rail)) {
      const auto wanted = timed_again(situation.snapshot, *trial);
      const RdmaTrial* again = wanted ? situation.fabric.rdma.find(*wanted) : nullptr;
      if (again == nullptr || !timed_again(situation.snapshot, *again)) continue;
      ends.push_back({trial->from.node, trial->to.node});
      if (situation.snapshot.facts(trial->from.node).is_spark()) finding.advice = "spark";
      finding.evidence.push_back(fmt::format(
          "{} to {}: RDMA carries {}, where the cards and their slots allow {}", situation.name(trial->from),
          situation.name(trial->to), format_bit_rate(again->bits_per_second()),
          format_bit_rate(*rdma_ceiling(situation.snapshot, *again))));
    }
  }
  if (ends.empty() || !finding.nodes.empty()) return;
  finding.confidence = Confidence::likely;
  finding.nodes = common_ends(ends);
}

// A wide card in a narrow slot is how the machine was built. An idle GPU lowers its speed.
Strings narrow(const std::string& what, const std::optional<PciDevice>& pci, bool judge_speed) {
  if (!pci || !pci->lanes || !pci->card_lanes || !pci->slot_lanes) return {};
  const int lanes = std::min(*pci->card_lanes, *pci->slot_lanes);
  const double speed = std::min(pci->card_gigatransfers.value_or(0), pci->slot_gigatransfers.value_or(0));
  if (*pci->lanes < lanes)
    return {fmt::format("{} at {} uses {} of {} lanes", what, pci->address, *pci->lanes, lanes)};
  return evidence_if(judge_speed && pci->gigatransfers.value_or(speed) < speed,
                     fmt::format("{} at {} runs at {:g} of {:g} GT/s", what, pci->address,
                                 pci->gigatransfers.value_or(0), speed));
}

}  // namespace

void find_slow_links(const Situation& situation, Diagnosis& diagnosis) {
  Finding finding{.cause = "link-slow", .summary = "A link of {} carries far less than it should."};
  add_slow_streams(situation, finding);
  add_slow_pairs(situation, finding);
  add_negotiated_speeds(situation, finding);
  add_negotiated_rates(situation, finding);
  add_slow_writes(situation, finding);
  diagnosis.below_hardware |= add_finding(situation, diagnosis, finding) != nullptr;
}

void find_narrow_pcie(const Situation& situation, Diagnosis& diagnosis) {
  const auto loads = gpu_loads(situation.snapshot, situation.fabric);
  std::string address;
  Finding* finding =
      blame(situation, diagnosis,
            {.cause = "pcie-degraded", .summary = "On {}, a card has trained below its PCIe width or speed."},
            [&](NodeId node, const Facts& facts) {
              Strings evidence;
              const auto consider = [&](const std::string& what, const std::optional<PciDevice>& pci,
                                        bool judge_speed) {
                const Strings fault = narrow(what, pci, judge_speed);
                if (!fault.empty() && address.empty()) address = pci->address;
                append(evidence, fault);
              };
              for (size_t i = 0; i < facts.gpus.devices.size(); ++i) {
                const Gpu& gpu = facts.gpus.devices[i];
                // Some drop lanes when idle, as those in laptops do, so the width under load counts.
                std::optional<PciDevice> pci = gpu.pci;
                if (pci && loads.contains(node)) pci->lanes = std::max(pci->lanes, loads.at(node)[i].lanes);
                if (gpu.integrated != true && !contains(gpu.name, "Laptop")) consider(gpu.name, pci, false);
              }
              for (const Interface& port : facts.interfaces) {
                if (situation.fabric.cabling.role_of({node, port.name}) == Network::fabric &&
                    facts.active_rdma_on(port.name) == nullptr)
                  consider(port.name, port.pci, true);
              }
              for (const RdmaPort& port : facts.rdma) {
                if (port.active()) consider(port.device, port.pci, true);
              }
              return evidence;
            });
  if (finding != nullptr) finding->values["device"] = shell_quote(address);
}

}  // namespace allclear
