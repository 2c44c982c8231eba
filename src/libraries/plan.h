#pragma once

#include "topology/fabric.h"

namespace allclear {

struct PlannedSetting {
  std::string name;
  std::optional<std::string> value;  // None: the user's must go.
  std::string reason;
  bool shared = false;  // All nodes get the same.
};

struct NodePlan {
  std::vector<PlannedSetting> settings;
  IpAddress address;  // By which the other nodes should call this one.

  [[nodiscard]] const PlannedSetting* find(std::string_view name) const;
  // Those that all nodes share, or the others.
  [[nodiscard]] std::vector<PlannedSetting> those(bool shared) const;
  [[nodiscard]] std::vector<Variable> changes() const;
};

// For each live node. Where one value works on all nodes it is chosen, because launchers copy the first
// node's.
using Plan = std::map<NodeId, NodePlan>;
Plan make_plan(const Snapshot& snapshot, const Fabric& fabric);

// What mpirun calls the node. Launchers read a colon as a separator, so it is an IPv4 address where one
// reaches all. Otherwise it is a mere label, which nobody contacts, as the agents start the daemons.
IpAddress launch_address(const Fabric& fabric, const Plan& plan, NodeId node);

// What `env` and `run` must say about the plan: a fallback to management, and the tuning results.
Strings plan_notices(const Snapshot& snapshot, const Fabric& fabric);

// For Gloo, which can take another port for each peer. Both ends of a pair agree on each lane's rail.
std::vector<Lane> plan_lanes(const Snapshot& snapshot, const Fabric& fabric, NodeId node);

}  // namespace allclear
