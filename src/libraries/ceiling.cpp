#include "libraries/ceiling.h"

#include <fmt/core.h>

#include "base/lists.h"
#include "base/units.h"
#include "topology/slow_links.h"
#include "topology/wire.h"

namespace allclear {
namespace {

// Below this, start-up and latency still take a good part.
constexpr int64_t kAmpleBytes = 256 * kMiB;
constexpr double kLeastShareOfSmallerSizes = 0.4;
// Libraries for hosts reduce on the processor between their messages, and don't always use both directions.
constexpr double kLeastShareOnHosts = 0.25;
// On a slow link, a small message is already bound by the wire.
constexpr double kLongEnoughSeconds = 0.1;

// After line coding, and the headers of its packets.
std::optional<double> pcie_gigabytes(const std::optional<PciDevice>& pci, bool at_full_speed) {
  if (!pci || !pci->lanes || !pci->gigatransfers) return std::nullopt;
  const double speed =
      at_full_speed ? std::min(pci->card_gigatransfers.value_or(0), pci->slot_gigatransfers.value_or(64))
                    : *pci->gigatransfers;
  return speed > 0 ? std::optional(*pci->lanes * speed * 128 / 130 * 0.89 / 8) : std::nullopt;
}

// A wire counts once, and so does a PCIe link, however many ports share it.
Ceiling of_rdma_cards(const Facts& facts, const std::vector<RdmaMember>& members) {
  std::map<std::string, double> wires;
  std::map<std::string, double> slots;
  for (const RdmaMember& member : members) {
    const RdmaPort& port = *member.port;
    if (!port.pci || !port.rate_gbps || port.pci->address.empty())
      return {.basis = port.device + " is a software device, whose claimed speed means nothing"};
    const Interface* interface = member.address ? facts.interface_with(*member.address) : nullptr;
    // The twins of a DGX Spark have one function number in two PCI domains, and one cable.
    const std::string wire = facts.is_spark() ? port.pci->address.substr(port.pci->address.size() - 1)
                                              : fmt::format("{}/{}", port.device, port.port);
    wires[wire] = payload_of(*port.rate_gbps, interface != nullptr ? Framing::roce : Framing::infiniband,
                             interface != nullptr ? interface->mtu : 0);
    slots[port.pci->address.substr(0, port.pci->address.rfind('.'))] =
        pcie_gigabytes(port.pci, false).value_or(1e9);
  }
  const auto total = [](const std::map<std::string, double>& parts) {
    double sum = 0;
    for (const auto& part : parts) sum += part.second;
    return sum;
  };
  if (total(slots) < total(wires))
    return {.gigabytes = total(slots),
            .basis = "the cards' " + counted(slots.size(), "PCIe link"),
            .rails = members.size()};
  return {.gigabytes = total(wires),
          .basis = fmt::format("{} of {:g} Gb/s, less headers", counted(wires.size(), "wire"),
                               *members[0].port->rate_gbps),
          .rails = members.size()};
}

// A ring runs at its slowest hop. On a mesh, a hop has only the ports that lead to one peer.
Ceiling of_rdma(const Snapshot& snapshot, const Fabric& fabric, int ranks_per_node) {
  Ceiling least{.basis = "no RDMA rail was planned"};
  for (const auto& [node, members] : fabric.rdma.chosen) {
    const Facts& facts = snapshot.facts(node);
    Ceiling own = of_rdma_cards(facts, fabric.rdma.mesh ? std::vector{members[0]} : members);
    if (!own.gigabytes) return own;
    const Gpu* gpu = first(facts.gpus.devices, [](const Gpu& each) { return each.integrated == false; });
    const double through_gpus = gpu != nullptr ? pcie_gigabytes(gpu->pci, true).value_or(1e9) *
                                                     (gpu->nvlinks > 0 ? ranks_per_node : 1)
                                               : 1e9;
    if (through_gpus < *own.gigabytes) own = {.gigabytes = through_gpus, .basis = "the GPUs' PCIe links"};
    if (!least.gigabytes || own.gigabytes < least.gigabytes) least = own;
  }
  return least;
}

// A claimed speed may be made up, and TCP seldom fills a fast one, so only the streams count. A link
// that is faulty must not lower the bar.
Ceiling of_streams(const Fabric& fabric) {
  const bool mesh = fabric.layout == Layout::mesh;
  double sum = 0;
  double least_of_all = 1e9;
  for (const Rail& rail : fabric.chosen) {
    double least = 1e9;
    const auto streams = rail.streams;
    const Suspect yardstick{.usual_rate = usual_rate_of(streams)};
    for (const LinkTrial* link : streams) {
      if (link->stream_seconds > 0 && !limited_by_processor(*link) && !yardstick.is_slow(*link))
        least = std::min(least, link->bits_per_second() / 8e9);
    }
    // Where processors held back most streams, they hold back a collective too.
    const auto busy = filtered(streams, [](const LinkTrial* link) {
      return link->stream_seconds > 0 && limited_by_processor(*link);
    });
    if (least == 1e9 || 2 * busy.size() > streams.size())
      return {.basis = "a processor, and not the link, limited the TCP streams"};
    sum += least;
    least_of_all = std::min(least_of_all, least);
  }
  if (fabric.chosen.empty()) return {.basis = "no link was timed"};
  return {.gigabytes = mesh ? least_of_all : sum,
          .basis = "the TCP streams over " + counted(mesh ? 1 : fabric.chosen.size(), "rail"),
          .rails = mesh ? 1 : fabric.chosen.size()};
}

Ceiling within_node(const Facts& facts, const Measurement& measured) {
  const std::vector<Gpu>& gpus = facts.gpus.devices;
  if (measured.engine != Engine::nccl || measured.ranks < 2 || gpus.empty() ||
      gpus[0].nvlinks.value_or(0) == 0) {
    return {.basis = measured.ranks < 2 ? "a lone rank sends nothing"
                                        : "within a node, only NVLink has a known speed"};
  }
  const double per_link = gpus[0].compute_capability >= 100 ? 50 : 25;
  // Without a switch, or with NVLink only in pairs, a GPU's links lead to several peers or to just one.
  const bool switched = gpus[0].health.fabric_state == 3 && measured.bytes >= 4 * kAmpleBytes;
  return {*gpus[0].nvlinks * per_link, counted(static_cast<size_t>(*gpus[0].nvlinks), "NVLink"),
          switched ? std::optional(kLeastShareOfSmallerSizes) : std::nullopt};
}

}  // namespace

Ceiling find_ceiling(const Snapshot& snapshot, const Fabric& fabric, const Measurement& measured) {
  if (fabric.nodes.empty()) return {};
  const bool ring_bound =
      !has_root(measured.collective) &&
      (measured.ranks == static_cast<int>(fabric.nodes.size()) ||
       (measured.collective != Collective::alltoall && measured.collective != Collective::sendrecv));
  Ceiling ceiling{.basis = "the speed of that transport isn't known"};
  if (fabric.layout == Layout::single) {
    ceiling = within_node(snapshot.facts(fabric.nodes[0]), measured);
  } else if (measured.network != Network::fabric) {
    return {.basis = "the bytes weren't seen on the fabric"};
  } else if (measured.transport == "rdma" || measured.transport == "tcp") {
    const int ranks_per_node = measured.ranks / static_cast<int>(fabric.nodes.size());
    ceiling = measured.transport == "rdma" ? of_rdma(snapshot, fabric, ranks_per_node) : of_streams(fabric);
    const std::vector<Gpu>& gpus = snapshot.facts(fabric.nodes[0]).gpus.devices;
    // Between GPUs that only PCIe joins, the way through the host may well be the limit.
    const bool plain_path = ranks_per_node == 1 || (!gpus.empty() && gpus[0].nvlinks > 0);
    const bool large =
        measured.bytes >= kSmallestJudgedBytes * ranks_per_node || measured.seconds >= kLongEnoughSeconds;
    const bool on_hosts = measured.engine != Engine::nccl || measured.transport == "tcp";
    if (ceiling.gigabytes && large && plain_path &&
        (measured.engine == Engine::nccl || measured.transport == "tcp")) {
      ceiling.least_share = on_hosts                                         ? kLeastShareOnHosts
                            : measured.bytes >= kAmpleBytes * ranks_per_node ? kLeastHealthyShare
                                                                             : kLeastShareOfSmallerSizes;
    }
    // On many nodes each step's message is small again.
    if (measured.bytes / std::max(measured.ranks, 1) < 4 * kMiB && measured.seconds < kLongEnoughSeconds)
      ceiling.least_share.reset();
  }
  if (!ring_bound) ceiling.least_share.reset();
  return ceiling;
}

}  // namespace allclear
