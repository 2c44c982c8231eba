#pragma once

#include "support/model_cluster.h"
#include "support/testing.h"

namespace allclear {

// A cluster drawn by a seed: switched and routed rails, clutter, and up to two faults. It can be built on the
// model and in the lab, so that each checks the other.
struct RandomNetwork {
  enum class RailKind { switched, routed, source_routed };
  enum class FaultKind { link_down, slow, filter, ban, lost_route, no_address, mtu, mtu_hole };
  struct Fault {
    FaultKind kind;
    NodeId node;
    size_t rail;
    NodeId peer;  // Whom a ban shuts out.
  };

  explicit RandomNetwork(unsigned seed);

  [[nodiscard]] ModelCluster model() const;
  [[nodiscard]] std::string lab_scenario() const;
  [[nodiscard]] std::string port(NodeId node, size_t rail) const { return names[node][rail]; }
  static std::string cause_of(const Fault& fault);

  size_t nodes = 0;
  std::vector<RailKind> rails;
  std::vector<Strings> names;  // By node and rail. A node may have its rails in another order.
  bool docker = false;
  bool ipv6 = true;
  std::vector<Fault> faults;  // Each on a node and a rail of its own.
};

}  // namespace allclear
