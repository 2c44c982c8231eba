#include "rules/blame.h"
#include "rules/medians.h"
#include "rules/rules.h"
#include "topology/rdma_cards.h"

// A rail needs a port on every node. So a card that has fallen off one node's bus, or has lost its driver,
// takes that rail from all nodes, and leaves no trial to fail.
namespace allclear {
namespace {

// Those of hardware that NCCL could use to reach another node.
std::vector<RdmaPort> card_ports(const Facts& facts) {
  return filtered(facts.rdma, [](const RdmaPort& port) {
    const bool is_iwarp = port.link_layer == "Ethernet" && !speaks_roce(port);
    return port.pci && !is_iwarp && !manages_nvswitches(port);
  });
}

size_t count_active(const Facts& facts, double least_gbps) {
  const auto counts = [&](const RdmaPort& port) {
    return port.active() && port.rate_gbps.value_or(0) >= least_gbps;
  };
  return filtered(card_ports(facts), counts).size();
}

double fastest_gbps(const Facts& facts) {
  double fastest = 0;
  for (const RdmaPort& port : card_ports(facts)) {
    if (port.active()) fastest = std::max(fastest, port.rate_gbps.value_or(0));
  }
  return fastest;
}

// Nodes with as many GPUs of one model are taken to be built alike.
std::vector<NodeIds> groups_of_like_nodes(const Situation& situation) {
  std::map<std::pair<std::string, size_t>, NodeIds> groups;
  for (const NodeId node : situation.fabric.nodes) {
    const Facts& facts = situation.snapshot.facts(node);
    if (!facts.gpus.devices.empty())
      groups[{facts.gpus.devices[0].name, gpu_places(facts).size()}].push_back(node);
  }
  return mapped(groups, [](const auto& entry) { return entry.second; });
}

struct Shortage {
  NodeId node = 0;
  bool lacks_device = false;  // Otherwise it has the port, which isn't active.
  std::string evidence;
};

std::vector<Shortage> shortages_among(const Snapshot& snapshot, const NodeIds& nodes) {
  const double rate =
      upper_median(mapped(nodes, [&](NodeId node) { return fastest_gbps(snapshot.facts(node)); }));
  const auto fast_ports = [&](NodeId node) { return count_active(snapshot.facts(node), rate); };
  const size_t usual = upper_median(mapped(nodes, fast_ports));
  const NodeIds complete = filtered(nodes, [&](NodeId node) { return fast_ports(node) == usual; });
  const Facts& peer = snapshot.facts(complete[0]);
  const size_t gpus = gpu_places(peer).size();
  // Without a majority, only a port for each of several GPUs shows how the nodes were built.
  const bool is_by_design = 2 * complete.size() > nodes.size() || (gpus > 1 && usual == gpus);
  if (!is_by_design) return {};

  std::vector<Shortage> shortages;
  for (const NodeId node : nodes) {
    const Facts& facts = snapshot.facts(node);
    // Ports beyond one for each GPU are for storage, or are virtual functions. A slow port has its own rule.
    const bool is_short = fast_ports(node) < std::min(usual, gpus);
    if (!is_short || count_active(facts, 0) >= count_active(peer, 0)) continue;
    shortages.push_back({.node = node,
                         .lacks_device = card_ports(facts).size() < card_ports(peer).size(),
                         .evidence = fmt::format("{} has {}, and {} has {}", snapshot.name(node),
                                                 counted(count_active(facts, 0), "active RDMA port"),
                                                 snapshot.name(complete[0]), count_active(peer, 0))});
  }
  return shortages;
}

}  // namespace

void find_missing_cards(const Situation& situation, Diagnosis& diagnosis) {
  if (!situation.snapshot.request.fabric.wanted.empty()) return;
  Finding absent{
      .cause = "rdma-device-missing",
      .confidence = Confidence::likely,
      .summary = "On {}, an RDMA device is absent that other nodes with the same GPUs have.",
      .fix = {"Compare ibv_devices and lspci there with another node's. If only ibv_devices lacks the "
              "card, look for its driver in dmesg. If lspci lacks it too, power the node off and on."}};
  Finding down{.cause = "link-down",
               .confidence = Confidence::likely,
               .summary = "On {}, an RDMA port is down that is active on other nodes with the same GPUs."};
  for (const NodeIds& nodes : groups_of_like_nodes(situation)) {
    for (const Shortage& shortage : shortages_among(situation.snapshot, nodes)) {
      if (is_blamed_for(diagnosis, absent.cause, shortage.node) ||
          is_blamed_for(diagnosis, down.cause, shortage.node))
        continue;
      Finding& finding = shortage.lacks_device ? absent : down;
      finding.nodes.push_back(shortage.node);
      finding.evidence.push_back(shortage.evidence);
    }
  }
  for (const Finding& finding : {absent, down})
    diagnosis.below_hardware |= add_finding(situation, diagnosis, finding) != nullptr;
}

}  // namespace allclear
