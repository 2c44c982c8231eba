#pragma once

#include <set>

#include "cluster/cluster.h"

namespace allclear {

// Tells the user of nodes that fall silent and come back, and of our own pauses. It ends nothing.
class SilenceReporter {
 public:
  explicit SilenceReporter(Cluster& cluster) : cluster_(cluster) {}

  // The lines that are due since the last call.
  Strings news();
  // Those that have missed their heartbeats, so that what their ranks print isn't arriving.
  [[nodiscard]] Strings silent_nodes() const;

 private:
  Cluster& cluster_;
  std::set<NodeId> named_;  // As silent, and not yet as back.
};

}  // namespace allclear
