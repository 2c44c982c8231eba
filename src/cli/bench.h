#pragma once

#include <map>

#include "cli/options.h"

namespace allclear {

struct BenchOptions {
  TargetOptions target;
  CheckRequest request;
  std::string collective;
  std::map<char, std::string> flags;  // Those of nccl-tests, by letter.
  std::optional<int> per_node;
  bool device_buffers = false;
  bool json = false;
  bool csv = false;
  bool tune = false;
  double tune_seconds = 100;
  double row_seconds = 600;
  std::optional<double> soak_seconds;
  std::optional<double> least_bus_bandwidth;
  std::optional<std::string> baseline;
  std::optional<std::string> save;
};

int run_bench(const BenchOptions& options);

}  // namespace allclear
