#pragma once

#include "libraries/interface_lists.h"
#include "libraries/planner.h"

namespace allclear {

// Variables that choose interfaces together, and stand or fall as one. The first is read as `reader` reads
// it.
struct InterfaceChoice {
  Strings names;
  Reader reader;
  bool carries_data;  // Otherwise those interfaces only start the job.
};

// What allclear knows about one library. It is planned whether or not the survey found it, as jobs often
// bring their libraries along in a container.
struct LibraryProfile {
  void (*plan)(Planner& planner);
  std::vector<InterfaceChoice> choices;
  std::optional<Engine> engine;  // The one that tries it.
  Strings stopped_by;            // Causes that are enough to explain a failure of that engine.
};

// In the order of their settings.
const std::vector<LibraryProfile>& all_libraries();
// Each engine has one.
const LibraryProfile& profile_of(Engine engine);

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
