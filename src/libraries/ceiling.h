#pragma once

#include "libraries/measurement.h"

namespace allclear {

// What the hardware allows a collective's bus bandwidth to be.
struct Ceiling {
  std::optional<double> gigabytes;  // Per second.
  std::string basis;                // What it follows from, or why it is unknown.
  // A measurement below this share is a fault. None where it would prove nothing, as for small messages.
  std::optional<double> least_share;
  size_t rails = 1;  // How many add up to it.

  [[nodiscard]] double share_of(const Measurement& measured) const {
    return gigabytes ? measured.bus_bandwidth() / *gigabytes : 0;
  }
  [[nodiscard]] bool is_missed_by(const Measurement& measured) const {
    return least_share && share_of(measured) < *least_share;
  }
};

// For an all-reduce among the GPUs of that node alone.
Ceiling ceiling_within_node(const Facts& facts, const Measurement& measured);

// For a collective on all live nodes, by the transport that it took.
Ceiling find_ceiling(const Snapshot& snapshot, const Fabric& fabric, const Measurement& measured);

}  // namespace allclear
