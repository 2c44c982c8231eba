#pragma once

#include "model/trials.h"

namespace allclear {

// Where the bytes of this process go from now on, whichever library sends them. Its own sockets are asked
// rather than the ports' counters, which other jobs move too, and which some drivers update seconds late.
// Those serve only where the sockets keep no count.
class TrafficMeter {
 public:
  TrafficMeter();

  [[nodiscard]] std::vector<Traffic> tcp_sent() const;
  [[nodiscard]] std::vector<Traffic> rdma_sent() const;

 private:
  std::vector<Traffic> tcp_before_;
  std::vector<Traffic> ports_before_;
  std::vector<Traffic> rdma_before_;
};

// The counters of errors and flaps of all ports, in the sysfs below `root`.
class FaultMeter {
 public:
  explicit FaultMeter(std::string root);

  [[nodiscard]] std::vector<Traffic> risen() const;

 private:
  std::string root_;
  std::vector<Traffic> before_;
};

}  // namespace allclear
