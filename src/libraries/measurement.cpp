#include "libraries/measurement.h"

#include "base/lists.h"
#include "libraries/engines.h"
#include "topology/rdma_cards.h"
#include "topology/shared_networks.h"

namespace allclear {
namespace {

// Whatever the algorithm, a node must send at least its buffer in each iteration. Half of that is proof of a
// way.
constexpr double kCarriedShare = 0.5;
constexpr double kMaxStrayShare = 0.1;
constexpr double kWorthNamingShare = 0.02;

struct NodeTraffic {
  double expected = 0;
  std::map<std::string, double> tcp;
  std::map<std::string, double> rdma;
  Strings paths;
  bool plugin_took_efa = false;
};

struct Path {
  std::string transport;
  std::optional<Network> network;
};

enum class Badness { fabric, untraced, no_network, management };

Badness badness(const std::optional<Network>& network) {
  if (!network) return Badness::untraced;
  if (*network == Network::fabric) return Badness::fabric;
  return *network == Network::local ? Badness::no_network : Badness::management;
}

double total(const std::map<std::string, double>& by_device) {
  double sum = 0;
  for (const auto& entry : by_device) sum += entry.second;
  return sum;
}

// Pods that share a machine's network count as one node, as not each of them has to send to another machine.
std::map<NodeId, NodeTraffic> traffic_by_node(const Snapshot& snapshot, const CollectiveTrial& trial) {
  const std::map<NodeId, NodeId> owners = first_on_same_network(snapshot);
  std::map<NodeId, NodeTraffic> nodes;
  for (const RankResult& rank : trial.ranks) {
    NodeTraffic& node = nodes[owners.contains(rank.node) ? owners.at(rank.node) : rank.node];
    node.expected = static_cast<double>(rank.report->bytes) * rank.report->iterations;
    for (const Traffic& sent : rank.report->tcp_sent)
      node.tcp[sent.device] += static_cast<double>(sent.bytes);
    for (const Traffic& sent : rank.report->rdma_sent) {
      node.rdma[sent.device] = std::max(node.rdma[sent.device], static_cast<double>(sent.bytes));
    }
    for (const std::string& path : rank.paths) add_once(node.paths, path);
    node.plugin_took_efa |= rank.plugin && rank.plugin->provider == "efa";
  }
  return nodes;
}

Path path_within_node(const NodeTraffic& traffic, size_t ranks) {
  if (ranks == 1) return {"none", Network::local};
  if (total(traffic.tcp) >= kCarriedShare * traffic.expected) return {"tcp", Network::local};
  return {has(traffic.paths, "P2P") ? "p2p" : "shm", Network::local};
}

// The rank's own sockets can't lie, so they come before the library's log and before counters that others
// move too.
Path path_between_nodes(const Facts& facts, const Fabric& fabric, NodeId node, NodeTraffic traffic) {
  traffic.tcp.erase("lo");
  const double enough = kCarriedShare * traffic.expected;
  if (const double sent = total(traffic.tcp); sent >= enough) {
    std::erase_if(traffic.tcp, [&](const auto& entry) {
      return entry.first.empty() || fabric.cabling.role_of({node, entry.first}) == Network::fabric;
    });
    return {"tcp", total(traffic.tcp) <= kMaxStrayShare * sent ? Network::fabric : Network::management};
  }
  double by_efa = 0;
  for (const RdmaPort* port : active_efa_ports(facts)) by_efa += traffic.rdma[port->device];
  if (by_efa >= enough || (traffic.plugin_took_efa && has(traffic.paths, "NET/Libfabric")))
    return {"libfabric", Network::fabric};
  if (has(traffic.paths, "NET/IB") || total(traffic.rdma) >= enough) return {"rdma", Network::fabric};
  if (has(traffic.paths, "NET/Socket")) return {"tcp", std::nullopt};
  for (const std::string& path : traffic.paths) {
    if (path.starts_with("NET/")) return {lower(path.substr(4)), std::nullopt};
  }
  if (has(traffic.paths, "P2P")) return {"p2p", std::nullopt};  // NVLink between nodes.
  // Without a device that could bypass the sockets, the ranks have found a way within one machine.
  const bool could_bypass = any(facts.rdma, [](const RdmaPort& port) { return port.active(); });
  return could_bypass ? Path{"unknown", std::nullopt} : Path{"shm", Network::local};
}

}  // namespace

double Measurement::algorithm_bandwidth() const {
  return seconds > 0 ? static_cast<double>(bytes) / seconds / 1e9 : 0;
}

double Measurement::bus_bandwidth() const { return algorithm_bandwidth() * bus_factor(collective, ranks); }

Measurement measure(const Snapshot& snapshot, const Fabric& fabric, const CollectiveTrial& trial) {
  Measurement result{.engine = trial.engine,
                     .library = engine_title(snapshot, trial.engine, trial.ranks.front().node),
                     .ranks = static_cast<int>(trial.ranks.size()),
                     .bytes = trial.ranks.front().report->bytes,
                     .wrong = trial.wrong(),
                     .collective = trial.is_ring() ? Collective::sendrecv : Collective::all_reduce,
                     .device_buffers = trial.device_buffers};
  for (const RankResult& rank : trial.ranks) result.seconds += rank.report->seconds / result.ranks;

  // The worst node speaks for all.
  const auto nodes = traffic_by_node(snapshot, trial);
  for (const auto& [node, traffic] : nodes) {
    Path way = nodes.size() == 1 ? path_within_node(traffic, trial.ranks.size())
                                 : path_between_nodes(snapshot.facts(node), fabric, node, traffic);
    // These two have no way through the host.
    if (trial.engine == Engine::hccl && result.ranks > 1)
      way = {"npu", nodes.size() == 1 ? Network::local : Network::fabric};
    if (trial.engine == Engine::nvshmem && way.transport == "shm")
      way = {"p2p", nodes.size() == 1 ? way.network : std::nullopt};
    if (result.transport.empty() || badness(way.network) > badness(result.network)) {
      result.transport = way.transport;
      result.network = way.network;
    }
    if (nodes.size() > 1 && badness(way.network) > Badness::untraced) result.off_fabric.push_back(node);
    const bool bypasses_sockets = way.transport == "rdma" || way.transport == "libfabric";
    for (const auto& [device, bytes] : bypasses_sockets ? traffic.rdma : traffic.tcp) {
      if (bytes >= kWorthNamingShare * traffic.expected && !device.empty()) add_once(result.devices, device);
    }
  }
  return result;
}

std::map<NodeId, std::vector<GpuLoad>> gpu_loads(const Snapshot& snapshot, const Fabric& fabric) {
  std::map<NodeId, std::vector<GpuLoad>> loads;
  const CollectiveTrial* trial = find_collective(snapshot, fabric, Engine::nccl, true);
  if (trial == nullptr || !trial->finished()) return loads;
  for (const RankResult& rank : trial->ranks) {
    if (rank.report->load) loads[rank.node].push_back(*rank.report->load);
  }
  std::erase_if(loads, [&](const auto& entry) {
    return entry.second.size() != snapshot.facts(entry.first).gpus.devices.size();
  });
  return loads;
}

std::vector<Measurement> all_measurements(const Snapshot& snapshot, const Fabric& fabric) {
  std::vector<Engine> engines = {deciding_engine(snapshot, fabric)};
  for (const Engine engine : kEngines) add_once(engines, engine);
  std::vector<Measurement> measurements;
  for (const Engine engine : engines) {
    const CollectiveTrial* trial = find_collective(snapshot, fabric, engine, true);
    const auto fallbacks = fallbacks_of(snapshot, fabric, engine);
    if (!fallbacks.empty() && (trial == nullptr || !trial->finished())) trial = fallbacks.back();
    if (trial != nullptr && trial->finished()) measurements.push_back(measure(snapshot, fabric, *trial));
  }
  const CollectiveTrial* on_device = find_variant(snapshot, fabric, Engine::mpi);
  if (on_device != nullptr && on_device->passed())
    measurements.push_back(measure(snapshot, fabric, *on_device));
  return measurements;
}

}  // namespace allclear
