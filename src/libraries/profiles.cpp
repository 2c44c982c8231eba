#include "libraries/profiles.h"

#include "base/lists.h"
#include "base/units.h"

namespace allclear {

const std::vector<LibraryProfile>& all_libraries() {
  static const std::vector<LibraryProfile> profiles = {
      nccl_profile(), open_mpi_profile(), ucx_profile(),  libfabric_profile(),
      gloo_profile(), nvshmem_profile(),  hccl_profile(), frameworks_profile()};
  return profiles;
}

const EngineProfile& profile_of(Engine engine) {
  const auto runs_it = [&](const LibraryProfile& each) {
    return each.engine && each.engine->engine == engine;
  };
  return first(all_libraries(), runs_it)->engine.value();
}

int64_t bytes_for_hosts(const Facts& /*facts*/) { return 16 * kMiB; }

int64_t bytes_for_one_device(const Facts& /*facts*/) { return 64 * kMiB; }

std::string missing_reduction(const Case& row, const std::vector<DataType>& unreduced, Reduction last) {
  if (!reduces(row.collective)) return "";
  if (has(unreduced, row.type)) return "reduction of " + name_of(row.type);
  return row.reduction > last ? name_of(row.reduction) : "";
}

Strings with_gpu_faults(Strings more) {
  append(more, {"driver-mismatch", "gpu-fault", "gpu-busy", "gpu-out-of-memory", "gpu-arch-unsupported",
                "fabric-manager", "p2p-broken", "rdma-memlock"});
  return more;
}

}  // namespace allclear
