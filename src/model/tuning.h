#pragma once

#include "base/result.h"
#include "model/settings.h"
#include "model/trials.h"

namespace allclear {

inline constexpr int kTuningFormat = 1;

struct TunedCluster {
  Strings nodes;  // Their own host names, sorted.
  std::vector<Variable> settings;
  // What they were found with. A result of the first release has none of the three.
  std::optional<Engine> engine;
  std::string library;
  std::string hardware;
  ALLCLEAR_FIELDS(nodes, settings, engine, library, hardware)
};

// What `bench --tune` has found, for each set of nodes. It is stored on the controller.
struct TuningFile {
  int allclear_tuning = kTuningFormat;
  std::vector<TunedCluster> clusters;
  ALLCLEAR_FIELDS(allclear_tuning, clusters)
};

// In the user's configuration directory.
std::string tuning_path();
// Those for exactly these nodes: one for each engine at most.
Result<std::vector<TunedCluster>> load_tuning(const std::string& path, const Strings& nodes);
// It replaces the earlier result for those nodes and that engine.
Status save_tuning(const std::string& path, const TunedCluster& cluster);

}  // namespace allclear
