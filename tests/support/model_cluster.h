#pragma once

#include <functional>
#include <set>

#include "rules/assessment.h"
#include "support/model_network.h"

namespace allclear {

// A cluster on paper, for the pure code: it answers the schedule's trials as Linux and the libraries would.
// Every node starts with a management port `eno1` that holds the default route.
class ModelCluster {
 public:
  explicit ModelCluster(size_t nodes);

  // `address` may be empty. Ports with the same `wire` hear each other.
  Interface& plug(NodeId node, const std::string& name, const std::string& wire, const std::string& address);
  // The same port of all nodes on one switch, in 192.168.SUBNET.0/24 or, for many nodes, a wider one.
  void plug_all(const std::string& name, int subnet);
  // A port, or the same of all nodes, on a /31 to the router of its subnet, in 172.SUBNET.0.0/16. The route
  // to the rest of it is in the main table, or in one that the port's address selects.
  void route(NodeId node, const std::string& name, int subnet, int64_t table = kMainTable);
  void route_all(const std::string& name, int subnet, int64_t table = kMainTable);
  void add_rdma(NodeId node, const std::string& interface, const std::string& device);
  void add_gpus(size_t count);
  void add_open_mpi();
  void export_everywhere(const std::string& name, const std::string& value);
  Facts& facts(NodeId node) { return *snapshot.nodes[node].facts; }

  // Runs the schedule to its end.
  Assessment check(Depth depth = Depth::proof);
  // Runs the commands of `ip` and `sysctl` as Linux would, and forgets all trials.
  void apply(const Repairs& repairs);
  [[nodiscard]] std::set<std::set<Port>> true_segments() const;
  [[nodiscard]] size_t probes_sent() const;

  Snapshot snapshot;
  size_t link_rounds = 0;
  double scheduling_seconds = 0;
  ModelNetwork network;
  // Called on each trial of their kind after it has run; the first is for collectives.
  std::function<void(CollectiveTrial&)> tamper;
  std::function<void(LinkTrial&)> tamper_with_link;
  std::function<void(RdmaTrial&)> tamper_with_rdma;
  std::function<void(DeviceTrial&)> tamper_with_devices;

 private:
  void run(ProbeRound& round) const;
  void run(LinkTrial& link) const;
  void run(RdmaTrial& trial) const;
  void run(CollectiveTrial& trial) const;
  void run(PairSweep& sweep) const;
  void run(Step& step);
};

// Eight GPUs and eight RDMA rails each. One node in a hundred has a slow port, and one in fifty an old
// driver.
ModelCluster large_cluster(size_t nodes);

// "cause: node1 node2" for each error and warning.
Strings faults_of(const Assessment& assessment);
// The planned value, or "(none)".
std::string planned(const Assessment& assessment, NodeId node, const std::string& name);

}  // namespace allclear
