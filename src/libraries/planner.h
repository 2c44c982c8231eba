#pragma once

#include "libraries/plan.h"

namespace allclear {

// Names for each node.
using Lists = std::map<NodeId, Strings>;
inline constexpr size_t kLongestSharedList = 16;  // NCCL reads no more names than this.

// What the parts of the plan share. Each library's profile adds its own.
struct Planner {
  Planner(const Snapshot& observed, const Fabric& surveyed);

  const Snapshot& snapshot;
  const Fabric& fabric;
  const std::map<NodeId, std::vector<RdmaMember>>& rdma;
  Lists ports;        // Of the common rails.
  std::string where;  // Those ports in words, as a reason.
  Plan plan;

  [[nodiscard]] const Facts& facts(NodeId node) const { return snapshot.facts(node); }
  // Whether a library might find an RDMA port that no trial has judged. Nothing may then keep it from RDMA.
  [[nodiscard]] bool has_untried_rdma() const;
  [[nodiscard]] Lists first_port_of_each() const;
  // These two give all nodes the same list where that is harmless.
  [[nodiscard]] Lists shared_ports(const Lists& lists) const;
  [[nodiscard]] Lists rdma_lists(bool always_with_port) const;

  // Each node gets `prefix` and its own list, joined by commas.
  void set_lists(const char* name, const char* prefix, const Lists& lists, const std::string& reason);
  void set_all(const char* name, const std::string& value, const std::string& reason);
  // Removes the user's value, on the nodes that have one.
  void cancel(const char* name, const char* reason);
};

// As the reason for a setting.
std::string in_words(const std::vector<Rail>& rails);

// Cut short once it is too long to share.
Strings union_of(const Lists& lists);

}  // namespace allclear
