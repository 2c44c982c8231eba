#include "topology/infiniband_rails.h"

#include "base/lists.h"
#include "topology/rdma_cards.h"

namespace allclear {
namespace {

using Ports = std::vector<const RdmaPort*>;

// Also those that are down, so that the others keep their places.
Ports infiniband_ports(const Facts& facts) {
  Ports ports;
  for (const RdmaPort& port : facts.rdma) {
    if (port.link_layer == "InfiniBand" && !manages_nvswitches(port)) ports.push_back(&port);
  }
  return ports;
}

// `keys_of` names a node's ports. Active ones with one key on all nodes are a rail.
template <typename Key>
std::vector<RdmaRail> pair_ports(const Snapshot& snapshot, const NodeIds& nodes,
                                 std::map<Key, const RdmaPort*> (*keys_of)(const Facts&)) {
  std::map<Key, RdmaRail> by_key;
  for (const NodeId node : nodes) {
    for (const auto& [key, port] : keys_of(snapshot.facts(node))) {
      if (port->active()) by_key[key].members.push_back({{node, port->device, port->port}, port});
    }
  }
  const auto rails = mapped(by_key, [](const auto& entry) { return entry.second; });
  return filtered(rails, [&](const RdmaRail& rail) { return rail.members.size() == nodes.size(); });
}

// The GPU, and the place among the ports beside it. Empty if none is beside a GPU.
std::map<std::pair<size_t, size_t>, const RdmaPort*> keyed_by_gpu(const Facts& facts) {
  const std::vector<PciDevice> gpus = gpu_places(facts);
  Ports ports = infiniband_ports(facts);
  if (!any(ports, [&](const RdmaPort* port) { return gpu_beside(gpus, *port); })) return {};
  const auto address = [](const RdmaPort* port) { return port->pci ? port->pci->address : ""; };
  std::stable_sort(ports.begin(), ports.end(),
                   [&](const RdmaPort* a, const RdmaPort* b) { return address(a) < address(b); });
  std::map<std::pair<size_t, size_t>, const RdmaPort*> keyed;
  std::map<size_t, size_t> counts;
  for (const RdmaPort* port : ports) {
    const size_t gpu = gpu_beside(gpus, *port).value_or(gpus.size());
    keyed[{gpu, counts[gpu]++}] = port;
  }
  return keyed;
}

std::map<std::pair<std::string, int>, const RdmaPort*> keyed_by_name(const Facts& facts) {
  std::map<std::pair<std::string, int>, const RdmaPort*> keyed;
  for (const RdmaPort* port : infiniband_ports(facts)) keyed[{port->device, port->port}] = port;
  return keyed;
}

std::map<size_t, const RdmaPort*> keyed_by_order(const Facts& facts) {
  std::map<size_t, const RdmaPort*> keyed;
  for (const RdmaPort* port : infiniband_ports(facts)) {
    if (port->active()) keyed.emplace(keyed.size(), port);
  }
  return keyed;
}

}  // namespace

std::vector<RdmaRail> infiniband_rails(const Snapshot& snapshot, const NodeIds& nodes) {
  std::vector<RdmaRail> rails = pair_ports(snapshot, nodes, keyed_by_gpu);
  for (const auto& other :
       {pair_ports(snapshot, nodes, keyed_by_name), pair_ports(snapshot, nodes, keyed_by_order)}) {
    if (other.size() > rails.size()) rails = other;
  }
  // A port that is slow on only some nodes is a faulty rail, and stays. One node's word is enough for the
  // rest, as another may have lost a fast port.
  std::erase_if(rails, [&](const RdmaRail& rail) {
    const auto is_as_slow = [&](const RdmaMember& member) {
      return member.port->rate_gbps == rail.members[0].port->rate_gbps;
    };
    const auto is_for_storage = [&](const RdmaMember& member) {
      return is_outclassed(snapshot.facts(member.end.node), *member.port);
    };
    return all(rail.members, is_for_storage) ||
           (all(rail.members, is_as_slow) && any(rail.members, is_for_storage));
  });
  return rails;
}

}  // namespace allclear
