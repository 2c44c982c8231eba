#pragma once

#include "model/trials.h"

namespace allclear {

// Both read the sysfs below `root`.
std::vector<RdmaPort> read_rdma_ports(const std::string& root);
// The bytes that each device has sent so far. Devices without such a counter are left out.
std::vector<Traffic> read_rdma_counters(const std::string& root);

}  // namespace allclear
