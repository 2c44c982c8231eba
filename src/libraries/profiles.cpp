#include "libraries/profiles.h"

#include "base/lists.h"

namespace allclear {

const std::vector<LibraryProfile>& all_libraries() {
  static const std::vector<LibraryProfile> profiles = {
      nccl_profile(), open_mpi_profile(), ucx_profile(),  libfabric_profile(),
      gloo_profile(), nvshmem_profile(),  hccl_profile(), frameworks_profile()};
  return profiles;
}

const LibraryProfile& profile_of(Engine engine) {
  return *first(all_libraries(), [&](const LibraryProfile& profile) { return profile.engine == engine; });
}

Strings with_gpu_faults(Strings more) {
  append(more, {"driver-mismatch", "gpu-fault", "gpu-busy", "gpu-out-of-memory", "gpu-arch-unsupported",
                "fabric-manager", "p2p-broken", "rdma-memlock"});
  return more;
}

}  // namespace allclear
