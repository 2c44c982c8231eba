#pragma once

#include "topology/rails.h"

namespace allclear {

struct RdmaMember {
  RdmaEnd end;
  const RdmaPort* port = nullptr;
  std::optional<IpAddress> address;  // Of its GID; none on InfiniBand.
};

// One RDMA port on each of several nodes, all meant to reach each other.
struct RdmaRail {
  std::vector<RdmaMember> members;  // By node.
  RailState state = RailState::untested;

  [[nodiscard]] const RdmaMember* on(NodeId node) const;
  [[nodiscard]] bool is_infiniband() const { return !members.front().address; }
};

// It points into the snapshot.
struct RdmaFabric {
  std::vector<RdmaRail> rails;
  // The ports that the job should use on each node. None unless rails that work join all nodes.
  std::map<NodeId, std::vector<RdmaMember>> chosen;
  bool mesh = false;  // Each peer is behind another port.
  // By their ends, path_mtu and attempt.
  std::map<std::tuple<RdmaEnd, RdmaEnd, int, int>, const RdmaTrial*> trials;

  // The result of such a trial, or null if it has not run.
  [[nodiscard]] const RdmaTrial* find(const RdmaTrial& wanted) const;
  // The writes of its ring that have run.
  [[nodiscard]] std::vector<const RdmaTrial*> results_of(const RdmaRail& rail) const;
};

// `rails` are those of TCP, already judged.
RdmaFabric survey_rdma(const Snapshot& snapshot, const NodeIds& nodes, const std::vector<Rail>& rails);

// Whether a job could open the device, as far as is known.
bool can_open(const Facts& facts, const RdmaPort& port);

// Each member writes to the next. None if one of them can't take part.
std::vector<RdmaTrial> ring_of_writes(const Snapshot& snapshot, const RdmaRail& rail);

// After large writes have failed: the same in packets that fit any Ethernet.
std::optional<RdmaTrial> with_small_packets(const RdmaTrial& failed);

// The one that most of the rail's members have.
int usual_gid_index(const RdmaRail& rail);
// The user's NCCL_IB_GID_INDEX on that node; else the usual one.
int one_gid_index(const Facts& facts, int usual);
// The writes of a working rail that such an index would change.
std::vector<RdmaTrial> with_one_gid_index(const Snapshot& snapshot, const RdmaRail& rail);

// What both cards and their slots allow, in bits per second. None for a software device.
std::optional<double> rdma_ceiling(const Snapshot& snapshot, const RdmaTrial& trial);
// A second timing, of writes that seem far below that.
std::optional<RdmaTrial> timed_again(const Snapshot& snapshot, const RdmaTrial& trial);

}  // namespace allclear
