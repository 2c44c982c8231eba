#pragma once

#include "model/sweep.h"
#include "topology/fabric.h"

namespace allclear {

// A collective that finished, with the way that its bytes really took.
struct Measurement {
  Engine engine = Engine::gloo;
  std::string library;
  std::string transport;           // docs/json.md lists them.
  std::optional<Network> network;  // None if the bytes could not be traced.
  Strings devices;                 // The interfaces or RDMA devices that carried them, on any node.
  NodeIds off_fabric;              // Those whose bytes took another way.
  int ranks = 0;
  int64_t bytes = 0;
  double seconds = 0;  // The mean over the ranks.
  int64_t wrong = 0;
  Collective collective = Collective::all_reduce;
  bool device_buffers = false;

  // In GB/s, as nccl-tests defines them.
  [[nodiscard]] double algorithm_bandwidth() const;
  [[nodiscard]] double bus_bandwidth() const;
};

// Every rank of the trial must have its report.
Measurement measure(const Snapshot& snapshot, const Fabric& fabric, const CollectiveTrial& trial);
// One for each GPU, of the nodes whose GPUs NCCL's ranks have measured.
std::map<NodeId, std::vector<GpuLoad>> gpu_loads(const Snapshot& snapshot, const Fabric& fabric);

// Of the planned trials on the live nodes; the deciding engine's first.
std::vector<Measurement> all_measurements(const Snapshot& snapshot, const Fabric& fabric);

}  // namespace allclear
