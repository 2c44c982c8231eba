#pragma once

#include "model/accelerators.h"

namespace allclear {

// What the kernel says about the GPUs' driver, below `root`. It loads no vendor code.
void read_gpu_host(const std::string& root, GpuSurvey& survey);

// From records of /dev/kmsg, one a line.
std::vector<Xid> find_xids(std::string_view log, double uptime_seconds);

}  // namespace allclear
