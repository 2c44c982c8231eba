#include <set>

#include "base/units.h"
#include "rules/blame.h"
#include "rules/rules.h"
#include "topology/rdma_cards.h"

namespace allclear {
namespace {

std::vector<RdmaMember> members_on(const Situation& situation, NodeId node) {
  std::vector<RdmaMember> members;
  for (const RdmaRail& rail : situation.fabric.rdma.rails) {
    if (const RdmaMember* own = rail.on(node)) members.push_back(*own);
  }
  return members;
}

Strings invisible_devices(const Facts& facts, const std::vector<RdmaMember>& members) {
  Strings names;
  for (const RdmaMember& member : members) {
    if (!can_open(facts, *member.port)) add_once(names, member.end.device);
  }
  if (names.empty()) return {};
  const Verbs& verbs = *facts.verbs;
  std::string why = "libibverbs doesn't list them, so their provider or /dev/infiniband is missing";
  if (!verbs.failures.empty()) why = verbs.failures[0];
  if (!verbs.error.empty()) why = verbs.error;
  return {fmt::format("the kernel has {}; {}", listed(names), why)};
}

// A port of the same make has an RDMA device on another node.
Strings driverless_ports(const Situation& situation, NodeId node, const Facts& facts) {
  const auto make_of = [&](const Port& port) {
    return situation.snapshot.interface(port).pci.value_or(PciDevice{}).driver;
  };
  Strings evidence;
  for (const Rail& rail : situation.fabric.chosen) {
    const Endpoint* own = rail.on(node);
    if (own == nullptr || rail.network != Network::fabric ||
        any(facts.rdma, [&](const RdmaPort& port) { return has(port.interfaces, own->port.interface); }))
      continue;
    const Endpoint* peer = first(rail.members, [&](const Endpoint& member) {
      return situation.snapshot.facts(member.port.node).active_rdma_on(member.port.interface) != nullptr;
    });
    if (peer != nullptr && make_of(peer->port) == make_of(own->port))
      evidence.push_back(fmt::format("{} has no RDMA device, and {} has one", own->port.interface,
                                     situation.name(peer->port)));
  }
  return evidence;
}

// The ports that manage a board's NVSwitches are active whatever the state of the network is.
std::vector<RdmaPort> infiniband_ports_of(const Facts& facts) {
  return filtered(facts.rdma, [](const RdmaPort& port) {
    return port.link_layer == "InfiniBand" && !manages_nvswitches(port);
  });
}

size_t count_in_state(const std::vector<RdmaPort>& ports, std::string_view state) {
  return filtered(ports, [&](const RdmaPort& port) { return port.state == state; }).size();
}

// A spare port is no fault: only one that is active elsewhere, or that has a link and waits for a subnet
// manager. Fewer active ports beside those that wait are another network's, as for storage.
void find_inactive_infiniband(const Situation& situation, Diagnosis& diagnosis) {
  std::set<std::pair<std::string, int>> active;
  size_t most_active = 0;
  for (const NodeId node : situation.fabric.nodes) {
    const std::vector<RdmaPort> ports = infiniband_ports_of(situation.snapshot.facts(node));
    most_active = std::max(most_active, count_in_state(ports, "ACTIVE"));
    for (const RdmaPort& port : ports) {
      if (port.active()) active.insert({port.device, port.port});
    }
  }
  bool unmanaged = false;
  Finding* finding = blame(
      situation, diagnosis, {.cause = "link-down", .summary = "On {}, an InfiniBand port isn't active."},
      [&](NodeId /*node*/, const Facts& facts) {
        const std::vector<RdmaPort> ports = infiniband_ports_of(facts);
        const bool most_wait = count_in_state(ports, "INIT") > most_active;
        const bool has_fewer = count_in_state(ports, "ACTIVE") < most_active;
        Strings evidence;
        for (const RdmaPort& port : ports) {
          const bool waits = most_wait && port.state == "INIT";
          const bool is_lost = has_fewer && !port.active() && active.contains({port.device, port.port});
          if (!waits && !is_lost) continue;
          unmanaged |= waits;
          evidence.push_back(fmt::format("port {} of {} is {}", port.port, port.device, port.state));
        }
        return evidence;
      });
  if (finding != nullptr && unmanaged) finding->advice = "infiniband";
  diagnosis.below_hardware |= finding != nullptr;
}

void find_memlock(const Situation& situation, Diagnosis& diagnosis) {
  Finding* finding = blame(
      situation, diagnosis,
      {.cause = "rdma-memlock",
       .summary =
           "On {}, a job may lock too little memory for RDMA. Small tests pass, and real buffers fail."},
      [&](NodeId node, const Facts& facts) {
        if (!facts.verbs || facts.verbs->pinning_error.empty() || members_on(situation, node).empty())
          return Strings{};
        return Strings{fmt::format("the limit is {}; {}",
                                   format_bytes(facts.system.locked_memory_limit.value_or(0)),
                                   facts.verbs->pinning_error)};
      });
  if (finding == nullptr) return;
  diagnosis.below_hardware = true;
  if (!all(finding->nodes,
           [&](NodeId node) { return situation.snapshot.facts(node).verbs->pins_at_hard_limit; }))
    return;
  finding->confidence = Confidence::proved;
  finding->advice = "soft";
  finding->evidence.emplace_back("the same registration passes at the hard limit");
}

}  // namespace

void find_rdma_device_faults(const Situation& situation, Diagnosis& diagnosis) {
  if (situation.fabric.layout == Layout::single) return;
  find_inactive_infiniband(situation, diagnosis);
  const size_t known = diagnosis.findings.size();
  blame(
      situation, diagnosis,
      {.cause = "rdma-device-missing",
       .summary = "On {}, programs can't open the RDMA devices, so jobs fall back to TCP without a word."},
      [&](NodeId node, const Facts& facts) { return invisible_devices(facts, members_on(situation, node)); });
  blame(situation, diagnosis,
        {.cause = "rdma-device-missing",
         .summary = "On {}, a fabric port lacks the RDMA device that its peers have.",
         .advice = "module"},
        [&](NodeId node, const Facts& facts) { return driverless_ports(situation, node, facts); });
  diagnosis.below_hardware |= diagnosis.findings.size() > known;
  find_missing_cards(situation, diagnosis);
  find_memlock(situation, diagnosis);
  // A DGX Spark, like any GPU that shares the host's memory, has no GPUDirect by design.
  blame(situation, diagnosis,
        {.cause = "gpudirect-off",
         .confidence = Confidence::likely,
         .summary = "On {}, RDMA can't reach the GPUs' memory, so all data is staged through the host."},
        [&](NodeId /*node*/, const Facts& facts) {
          const bool could = any(facts.gpus.devices, [](const Gpu& gpu) {
            return gpu.gpudirect_rdma == true && gpu.integrated == false && gpu.dma_buf == false;
          });
          return evidence_if(
              situation.fabric.uses_rdma() && could && facts.gpus.peer_memory_module == false,
              "the GPU supports GPUDirect RDMA, but there is neither nvidia-peermem nor DMA-BUF");
        });
}

}  // namespace allclear
