#pragma once

#include "base/shared_library.h"
#include "libraries/interface_lists.h"
#include "libraries/planner.h"
#include "model/sweep.h"

namespace allclear {

// Variables that choose interfaces together, and stand or fall as one. The first is read as `reader` reads
// it.
struct InterfaceChoice {
  Strings names;
  Reader reader;
  bool carries_data;  // Otherwise those interfaces only start the job.
};

// One run of an engine's ranks.
struct EngineRun {
  const Facts& head;
  const std::string& library;  // Its path on the rank's node.
  size_t ranks;
  size_t largest_bytes;
  bool is_sweep;
};

enum class Hardware { host, gpu, npu };

// What it takes to run a library's collectives.
struct EngineProfile {
  Engine engine;
  Hardware hardware;  // A node has a rank for each such device, or one on the host.
  // Whether that node, as one of `nodes`, could take part now.
  bool (*can_run_on)(const Snapshot& snapshot, const NodeIds& nodes, NodeId node);
  double limit_seconds;  // For one trial, before the allowance for each node.
  // Enough to judge its speed.
  int64_t (*ample_bytes)(const Facts& facts);
  // What a rank is given besides the settings under test.
  std::vector<Variable> (*trial_variables)(const EngineRun& run);
  // What the library lacks for that row of `bench`, such as "avg", or "" if it can run it.
  std::string (*lacks)(const Case& row);
  Strings stopped_by;  // Causes that are enough to explain a failure.
};

// A shared library that the survey looks for.
struct LibraryFile {
  const char* name;  // As `Facts::library` knows it.
  const char* file;
  // Asks a loaded copy, on the node. If null, the file's name tells.
  std::string (*version)(const SharedLibrary& library) = nullptr;
};

// What allclear knows about one library. It is planned whether or not the survey found it, as jobs often
// bring their libraries along in a container.
struct LibraryProfile {
  std::vector<LibraryFile> files;
  void (*plan)(Planner& planner);
  std::vector<InterfaceChoice> choices;
  std::optional<EngineProfile> engine;  // If allclear can run it.
};

// In the order of their settings.
const std::vector<LibraryProfile>& all_libraries();
// Each engine has one.
const EngineProfile& profile_of(Engine engine);

inline constexpr double kHostEngineSeconds = 25;
inline constexpr double kGpuEngineSeconds = 90;
int64_t bytes_for_hosts(const Facts& facts);
int64_t bytes_for_one_device(const Facts& facts);

// For `lacks`: what a row needs of a library that reduces no type of `unreduced`, and has the operators up to
// `last`.
std::string missing_reduction(const Case& row, const std::vector<DataType>& unreduced, Reduction last);

// `more`, and the causes that stop any library on a GPU.
Strings with_gpu_faults(Strings more);

LibraryProfile nccl_profile();
LibraryProfile open_mpi_profile();
LibraryProfile ucx_profile();
LibraryProfile libfabric_profile();
LibraryProfile gloo_profile();
LibraryProfile nvshmem_profile();
LibraryProfile hccl_profile();
LibraryProfile frameworks_profile();

}  // namespace allclear
