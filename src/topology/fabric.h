#pragma once

#include "topology/rails.h"
#include "topology/rdma_rails.h"

namespace allclear {

enum class Layout {
  single,      // At most one node.
  shared,      // Fabric rails that work span all nodes.
  mesh,        // None spans them, but every pair has one of its own.
  management,  // Only the management network joins them all.
  none
};

// The link trials of a snapshot, by their ends. It points into the snapshot.
class LinkIndex {
 public:
  explicit LinkIndex(const Snapshot& snapshot);
  // The result of such a trial, or null if it has not run.
  [[nodiscard]] const LinkTrial* find(const LinkTrial& wanted) const;

 private:
  std::vector<std::vector<const LinkTrial*>> by_sender_;
};

// The wires and the rails, without roles or states. It changes only with the probes and the live nodes.
struct Wiring {
  NodeIds nodes;
  Cabling cabling;
  std::vector<Rail> rails;
};

// What the trials so far say about the network between the live nodes.
struct Fabric {
  NodeIds nodes;
  Cabling cabling;
  LinkIndex links;
  std::vector<Rail> rails;
  Layout layout = Layout::none;
  std::vector<Rail> chosen;  // Those that the job's data should take.
  // Those that every library can use between all nodes, and on which jobs start up. Where no chosen one is
  // fit for that, as on a mesh, it is the management network.
  std::vector<Rail> common;
  // The same for a library that binds its sockets, and for one that is given addresses instead of names.
  std::vector<Rail> for_bound_sockets;
  std::vector<Rail> for_addresses;
  RdmaFabric rdma;

  [[nodiscard]] bool spans(const Rail& rail) const { return rail.members.size() == nodes.size(); }
  // Its nodes have a subnet to themselves on a wire where as many others, or more, have another.
  [[nodiscard]] bool is_splinter(const Rail& rail) const;
  [[nodiscard]] bool uses_rdma() const { return !rdma.chosen.empty(); }
  // No library needs the management network.
  [[nodiscard]] bool serves_all_libraries() const {
    return !common.empty() && common[0].network == Network::fabric;
  }
  // The first `most` pairs of nodes that no working fabric rail joins.
  [[nodiscard]] std::vector<std::pair<NodeId, NodeId>> unjoined_pairs(size_t most) const;
};

// From the probes and the kernels' routes.
Wiring map_wiring(const Snapshot& snapshot);
// Adds the streams and writes, gives each rail its role and state, and chooses among them.
Fabric judge_fabric(const Snapshot& snapshot, Wiring wiring);
// Those two, for all live nodes; see shared_networks.h.
Fabric deduce_fabric(const Snapshot& snapshot);

// A short timed stream between the first two members.
LinkTrial gauge_of(const Rail& rail);

}  // namespace allclear
