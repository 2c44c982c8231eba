#include "libraries/ceiling.h"

#include <fmt/core.h>

#include <limits>

#include "base/lists.h"
#include "base/units.h"
#include "libraries/engines.h"
#include "topology/gpu_links.h"
#include "topology/rdma_cards.h"
#include "topology/slow_links.h"
#include "topology/wire.h"

namespace allclear {
namespace {

// Below this, start-up and latency still take a good part.
constexpr int64_t kAmpleBytes = 256 * kMiB;
constexpr double kMinShareOfSmallerSizes = 0.4;
// Libraries for hosts reduce on the processor between their messages, and don't always use both directions.
constexpr double kMinShareOnHosts = 0.25;
// On a slow link, a small message is already bound by the wire.
constexpr double kLongEnoughSeconds = 0.1;

// Servers reach half of their ceiling at 64 MiB between nodes, and more than that within one. docs/bench.md
// has the published figures.
constexpr double kMinShareOfShortRuns = 0.3;
constexpr double kMinShareBetweenTrays = 0.25;
constexpr double kMinShareOfShortRunsInNode = 1.0 / 3;
constexpr double kMinShareInNode = 0.55;
// Between two servers, NCCL's trees send less over the wires than a ring would.
constexpr double kMinShareOfTwoServers = 0.6;
// With less than this for each rank, latency takes a growing part, and only a gross shortfall shows.
constexpr int64_t kAmpleStepBytes = 4 * kMiB;
constexpr int64_t kSmallestStepBytes = kMiB;
constexpr double kMinShareOfSmallSteps = 0.1;
constexpr int64_t kFullSpeedBytes = 1024 * kMiB;  // From here on, NVLink and whole servers reach their rate.

// For a driver that doesn't tell the rate of one link.
constexpr int kFirstWithNvlink5 = 100;  // A compute capability.
constexpr double kNvlink5Gigabytes = 50;
constexpr double kOlderNvlinkGigabytes = 25;

constexpr double kPcieLineCoding = 128.0 / 130;
constexpr double kPciePayloadShare = 0.89;  // What the headers of its packets leave.
constexpr double kUnlimited = std::numeric_limits<double>::infinity();
constexpr size_t kUcxRails = 2;  // The default of UCX_MAX_RNDV_RAILS.

std::optional<double> pcie_gigabytes(int lanes, double gigatransfers) {
  if (gigatransfers <= 0) return std::nullopt;
  return lanes * gigatransfers * kPcieLineCoding * kPciePayloadShare / 8;
}

std::optional<double> as_trained(const PciDevice& pci) {
  if (!pci.lanes || !pci.gigatransfers) return std::nullopt;
  return pcie_gigabytes(*pci.lanes, *pci.gigatransfers);
}

// An idle GPU lowers the speed of its link, and raises it again for work.
std::optional<double> at_full_speed(const PciDevice& pci) {
  if (!pci.lanes || !pci.gigatransfers || !pci.card_gigatransfers) return std::nullopt;
  return pcie_gigabytes(*pci.lanes,
                        std::min(*pci.card_gigatransfers, pci.slot_gigatransfers.value_or(kUnlimited)));
}

// A wire counts once, and so does a PCIe link, however many ports share it.
Ceiling of_rdma_cards(const Facts& facts, const std::vector<RdmaMember>& members) {
  std::map<std::string, double> wires;
  std::map<std::string, double> slots;
  for (const RdmaMember& member : members) {
    const RdmaPort& port = *member.port;
    if (!port.pci || !port.rate_gbps || port.pci->address.empty())
      return {.basis = port.device + " is only a software device"};
    const Interface* interface = member.address ? facts.interface_with(*member.address) : nullptr;
    // The twins of a DGX Spark have one function number in two PCI domains, and one cable.
    const std::string wire = facts.is_spark() ? port.pci->address.substr(port.pci->address.size() - 1)
                                              : fmt::format("{}/{}", port.device, port.port);
    wires[wire] = payload_of(*port.rate_gbps, interface != nullptr ? Framing::roce : Framing::infiniband,
                             interface != nullptr ? interface->mtu : 0);
    slots[port.pci->address.substr(0, port.pci->address.rfind('.'))] =
        as_trained(*port.pci).value_or(kUnlimited);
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

// What all ranks of a node can push through their GPUs' own links. Grace feeds its GPU by C2C instead.
std::optional<double> through_gpus(const Facts& facts, int ranks_per_node) {
  const Gpu* gpu = first(facts.gpus.devices, [](const Gpu& each) { return each.integrated == false; });
  if (gpu == nullptr || !gpu->pci) return std::nullopt;
  const auto each = at_full_speed(*gpu->pci);
  if (is_on_grace(*gpu) || !each) return std::nullopt;
  return *each * (gpu->nvlinks > 0 ? ranks_per_node : 1);
}

// NCCL keeps each GPU to its nearest cards, so a part of the GPUs has only a part of the cards.
Ceiling of_node(const Facts& facts, const std::vector<RdmaMember>& members, int ranks_per_node) {
  const auto ports = mapped(members, [](const RdmaMember& member) { return member.port; });
  const auto nearest = nearest_ports(facts, static_cast<size_t>(ranks_per_node), ports);
  Ceiling cards = of_rdma_cards(
      facts, filtered(members, [&](const RdmaMember& member) { return has(nearest, member.port); }));
  const auto gpus = through_gpus(facts, ranks_per_node);
  if (gpus && gpus < cards.gigabytes) return {.gigabytes = gpus, .basis = "the GPUs' PCIe links"};
  return cards;
}

Ceiling of_efa(const Snapshot& snapshot, const Fabric& fabric, int ranks_per_node) {
  Ceiling least;
  for (const NodeId node : fabric.nodes) {
    const auto members = mapped(active_efa_ports(snapshot.facts(node)), [&](const RdmaPort* port) {
      return RdmaMember{{node, port->device, port->port}, port};
    });
    if (members.empty()) return {.basis = "the speed of that transport isn't known"};
    Ceiling own = of_node(snapshot.facts(node), members, ranks_per_node);
    if (!own.gigabytes) return own;
    if (!least.gigabytes || own.gigabytes < least.gigabytes) least = own;
  }
  return least;
}

// A ring runs at its slowest hop. On a mesh, a hop has only the ports that lead to one peer.
Ceiling of_rdma(const Snapshot& snapshot, const Fabric& fabric, int ranks_per_node) {
  Ceiling least{.basis = "no RDMA rail was planned"};
  for (const auto& [node, members] : fabric.rdma.chosen) {
    const Facts& facts = snapshot.facts(node);
    Ceiling own = of_node(facts, fabric.rdma.mesh ? std::vector{members[0]} : members, ranks_per_node);
    if (!own.gigabytes) return own;
    if (!least.gigabytes || own.gigabytes < least.gigabytes) least = own;
  }
  return least;
}

// A claimed speed may be made up, and TCP seldom fills a fast one, so only the streams count. A link
// that is faulty must not lower the bar. None if CPUs held back most streams, as they would a collective.
std::optional<double> tcp_gigabytes(const Rail& rail) {
  const Suspect yardstick{.usual_rate = usual_rate_of(rail.streams)};
  double slowest = kUnlimited;
  size_t cpu_bound = 0;
  for (const LinkTrial* link : rail.streams) {
    if (link->stream_seconds <= 0) continue;
    if (limited_by_processor(*link)) {
      ++cpu_bound;
    } else if (!yardstick.is_slow(*link)) {
      slowest = std::min(slowest, link->bits_per_second() / 8e9);
    }
  }
  if (slowest == kUnlimited || 2 * cpu_bound > rail.streams.size()) return std::nullopt;
  return slowest;
}

// Not every library spreads its data over all rails, and it is no fault of the cluster if one doesn't.
std::vector<Rail> tcp_rails_of(const Facts& head, const Fabric& fabric, const Measurement& measured) {
  std::vector<Rail> rails = fabric.chosen;
  if (fabric.layout == Layout::mesh) return rails;
  size_t most = rails.size();
  if (measured.engine == Engine::gloo && measured.collective != Collective::all_reduce) most = 1;
  if (measured.engine == Engine::mpi && head.mpi) {
    if (head.mpi->flavour == MpiFlavour::open_mpi) return rails_that_open_mpi_pairs(rails);
    most = head.mpi->device == "ch4:ucx" ? kUcxRails : 1;
  }
  rails.resize(std::min(rails.size(), most));
  return rails;
}

// On a mesh, each hop has a rail of its own, and the slowest sets the pace. Elsewhere the rails add up.
Ceiling of_streams(const std::vector<Rail>& rails, bool mesh) {
  if (rails.empty()) return {.basis = "no link was timed"};
  double sum = 0;
  double slowest = kUnlimited;
  for (const Rail& rail : rails) {
    const auto gigabytes = tcp_gigabytes(rail);
    if (!gigabytes) return {.basis = "the CPU, not the network, was the limit of the TCP streams"};
    sum += *gigabytes;
    slowest = std::min(slowest, *gigabytes);
  }
  const size_t side_by_side = mesh ? 1 : rails.size();
  return {.gigabytes = mesh ? slowest : sum,
          .basis = "the TCP streams over " + counted(side_by_side, "rail"),
          .rails = side_by_side};
}

Ceiling of_gpu_links(const Facts& facts, const Measurement& measured, double short_share,
                     double ample_share) {
  if (measured.ranks < 2) return {.basis = "a lone rank sends nothing"};
  const Gpu* best = nullptr;
  for (const Gpu& gpu : facts.gpus.devices) {
    if (gpu.nvlinks > (best != nullptr ? best->nvlinks : 0)) best = &gpu;
  }
  if (measured.engine != Engine::nccl || best == nullptr || (facts.has_amd_gpus() && !best->link_gigabytes)) {
    return {.basis = "within a node, only NVLink and XGMI have a known speed"};
  }
  const double per_link = best->link_gigabytes.value_or(
      best->compute_capability >= kFirstWithNvlink5 ? kNvlink5Gigabytes : kOlderNvlinkGigabytes);
  Ceiling ceiling{*best->nvlinks * per_link, counted(static_cast<size_t>(*best->nvlinks),
                                                     facts.has_amd_gpus() ? "XGMI link" : "NVLink")};
  if (uses_all_links(facts, measured.ranks) && measured.bytes >= kSmallestJudgedBytes)
    ceiling.least_share = measured.bytes >= kFullSpeedBytes ? ample_share : short_share;
  return ceiling;
}

std::optional<double> healthy_share_between_nodes(const Facts& facts, const Measurement& measured,
                                                  int ranks_per_node) {
  // Between GPUs that only PCIe joins, the way through the host may well be the limit.
  const bool has_lost_links = !gpus_lacking_links(facts).empty();
  if (ranks_per_node > 1 && !links_join_all_gpus(facts) && !has_lost_links) return std::nullopt;
  const int64_t bytes_per_rank = measured.bytes / std::max(ranks_per_node, 1);
  const bool ample = bytes_per_rank >= kSmallestJudgedBytes || measured.seconds >= kLongEnoughSeconds;
  if (measured.transport == "tcp") return ample ? std::optional(kMinShareOnHosts) : std::nullopt;
  if (measured.engine != Engine::nccl || (!ample && measured.bytes < kSmallestJudgedBytes))
    return std::nullopt;
  const bool two_servers = is_gpu_server(facts) && ranks_per_node > 1 && measured.ranks == 2 * ranks_per_node;
  if (two_servers && bytes_per_rank >= kAmpleBytes / 2 && measured.bytes >= kFullSpeedBytes)
    return bytes_per_rank >= kAmpleBytes ? kMinHealthyShare : kMinShareOfTwoServers;
  // The smaller instances with EFA have no GPUDirect, and are held below the rate that their port claims.
  if (measured.transport == "libfabric") {
    return ranks_per_node > 1 ? std::optional(kMinShareOfShortRuns) : std::nullopt;
  }
  if (!ample) return kMinShareOfShortRuns;
  return bytes_per_rank >= kAmpleBytes ? kMinHealthyShare : kMinShareOfSmallerSizes;
}

Ceiling between_nodes(const Snapshot& snapshot, const Fabric& fabric, const Measurement& measured) {
  const Facts& head = snapshot.facts(fabric.nodes[0]);
  const int ranks_per_node = measured.ranks / static_cast<int>(fabric.nodes.size());
  Ceiling ceiling{.basis = "the speed of that transport isn't known"};
  if (measured.transport == "p2p" && measured.engine == Engine::nccl)
    return of_gpu_links(head, measured, kMinShareBetweenTrays, kMinShareOfSmallerSizes);
  if (measured.transport == "libfabric") {
    ceiling = of_efa(snapshot, fabric, ranks_per_node);
  } else if (measured.network != Network::fabric) {
    return {.basis = "the bytes weren't seen on the fabric"};
  } else if (measured.transport == "rdma") {
    ceiling = of_rdma(snapshot, fabric, ranks_per_node);
  } else if (measured.transport == "tcp") {
    ceiling = of_streams(tcp_rails_of(head, fabric, measured), fabric.layout == Layout::mesh);
  }
  if (ceiling.gigabytes) ceiling.least_share = healthy_share_between_nodes(head, measured, ranks_per_node);
  return ceiling;
}

}  // namespace

Ceiling ceiling_within_node(const Facts& facts, const Measurement& measured) {
  return of_gpu_links(facts, measured, kMinShareOfShortRunsInNode, kMinShareInNode);
}

Ceiling find_ceiling(const Snapshot& snapshot, const Fabric& fabric, const Measurement& measured) {
  if (fabric.nodes.empty()) return {};
  Ceiling ceiling = fabric.layout == Layout::single
                        ? ceiling_within_node(snapshot.facts(fabric.nodes[0]), measured)
                        : between_nodes(snapshot, fabric, measured);
  const bool one_rank_each = measured.ranks == static_cast<int>(fabric.nodes.size());
  const bool is_exchange =
      measured.collective == Collective::alltoall || measured.collective == Collective::sendrecv;
  const bool ring_bound = !has_root(measured.collective) && (one_rank_each || !is_exchange);
  if (!ring_bound) ceiling.least_share.reset();

  const int64_t step_bytes = measured.bytes / std::max(measured.ranks, 1);
  if (ceiling.least_share && step_bytes < kAmpleStepBytes && measured.seconds < kLongEnoughSeconds) {
    ceiling.least_share = kMinShareOfSmallSteps;
    if (step_bytes < kSmallestStepBytes) ceiling.least_share.reset();
  }
  return ceiling;
}

}  // namespace allclear
