#include "topology/rdma_cards.h"

#include "base/lists.h"

namespace allclear {
namespace {

// An ordinary card can carry more than this of what its port claims.
constexpr double kMaxShareOfClaimedRate = 1.0 / 3;

size_t common_bridges(const PciDevice& a, const PciDevice& b) {
  const auto ends = std::mismatch(a.bridges.begin(), a.bridges.end(), b.bridges.begin(), b.bridges.end());
  return static_cast<size_t>(ends.first - a.bridges.begin());
}

bool has_place_in_tree(const std::optional<PciDevice>& pci) { return pci && !pci->bridges.empty(); }

}  // namespace

std::vector<PciDevice> gpu_places(const Facts& facts) {
  if (!facts.gpu_places.empty()) return facts.gpu_places;
  return mapped(facts.gpus.devices, [](const Gpu& gpu) { return gpu.pci.value_or(PciDevice{}); });
}

std::optional<size_t> gpu_beside(const std::vector<PciDevice>& gpus, const RdmaPort& port) {
  std::optional<size_t> nearest;
  size_t deepest = 1;  // The root complex alone is no sign.
  for (size_t i = 0; port.pci && i < gpus.size(); ++i) {
    const size_t depth = common_bridges(gpus[i], *port.pci);
    if (depth <= deepest) continue;
    deepest = depth;
    nearest = i;
  }
  return nearest;
}

bool speaks_roce(const RdmaPort& port) {
  return port.link_layer == "Ethernet" &&
         (port.gids.empty() || any(port.gids, [](const Gid& gid) { return gid.type == "RoCE v2"; }));
}

bool is_efa(const RdmaPort& port) {
  return port.link_layer == "Unknown" || (port.pci && port.pci->driver == "efa");
}

std::vector<const RdmaPort*> active_efa_ports(const Facts& facts) {
  std::vector<const RdmaPort*> ports;
  for (const RdmaPort& port : facts.rdma) {
    if (port.active() && is_efa(port)) ports.push_back(&port);
  }
  return ports;
}

bool manages_nvswitches(const RdmaPort& port) {
  if (port.link_layer != "InfiniBand" || !port.interfaces.empty() || !port.rate_gbps) return false;
  if (!port.pci || !port.pci->card_lanes || !port.pci->card_gigatransfers) return false;
  const double widest_gbps = *port.pci->card_lanes * *port.pci->card_gigatransfers;
  return widest_gbps < *port.rate_gbps * kMaxShareOfClaimedRate;
}

bool is_outclassed(const Facts& facts, const RdmaPort& port) {
  const size_t gpus = std::max(facts.gpu_places.size(), facts.gpus.devices.size());
  if (gpus == 0 || !port.rate_gbps) return false;
  const auto is_faster = [&](const RdmaPort& other) {
    return other.active() && other.rate_gbps > port.rate_gbps;
  };
  const auto faster = static_cast<size_t>(std::count_if(facts.rdma.begin(), facts.rdma.end(), is_faster));
  return faster >= std::max<size_t>(gpus, 2);
}

std::vector<const RdmaPort*> nearest_ports(const Facts& facts, size_t gpus,
                                           const std::vector<const RdmaPort*>& ports) {
  std::vector<Gpu> used = facts.gpus.devices;
  used.resize(std::min(gpus, used.size()));
  const bool has_own_memory = any(used, [](const Gpu& gpu) { return gpu.integrated == false; });
  if (!has_own_memory || ports.empty()) return ports;

  const bool tree_is_known = all(used, [](const Gpu& gpu) { return has_place_in_tree(gpu.pci); }) &&
                             all(ports, [](const RdmaPort* port) { return has_place_in_tree(port->pci); });
  if (!tree_is_known) return used.size() == 1 ? std::vector{ports[0]} : ports;

  std::vector<const RdmaPort*> nearest;
  for (const Gpu& gpu : used) {
    size_t deepest = 0;
    for (const RdmaPort* port : ports) deepest = std::max(deepest, common_bridges(*gpu.pci, *port->pci));
    for (const RdmaPort* port : ports) {
      if (common_bridges(*gpu.pci, *port->pci) == deepest) add_once(nearest, port);
    }
  }
  return nearest;
}

}  // namespace allclear
