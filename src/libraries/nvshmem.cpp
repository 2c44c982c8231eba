#include "libraries/profiles.h"

#include "base/lists.h"
#include "libraries/engines.h"

namespace allclear {
namespace {

void plan_nvshmem(Planner& planner) {
  planner.set_lists("NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME", "=",
                    planner.shared_ports(planner.first_port_of_each()),
                    "NVSHMEM doesn't read NCCL_SOCKET_IFNAME");
  if (!planner.rdma.empty() && !planner.fabric.rdma.mesh)
    planner.set_lists("NVSHMEM_HCA_LIST", "", planner.rdma_lists(true),
                      "the RDMA devices of the working rails");
  // NCCL's are planned by now, and NVSHMEM has the same need.
  for (auto& entry : planner.plan) {
    NodePlan& own = entry.second;
    for (const std::string name : {"IB_GID_INDEX", "IB_ADDR_RANGE"}) {
      const PlannedSetting* nccl = own.find("NCCL_" + name);
      if (nccl != nullptr && nccl->value != "-1")
        own.settings.push_back({"NVSHMEM_" + name, nccl->value, nccl->reason});
    }
  }
  if (planner.fabric.common[0].is_v6())
    planner.set_all("NVSHMEM_BOOTSTRAP_UID_SOCK_FAMILY", "AF_INET6", "these ports share only IPv6 subnets");
}

bool nvshmem_can_run_on(const Snapshot& snapshot, const NodeIds& /*nodes*/, NodeId node) {
  return has_nvshmem(snapshot.facts(node)) && may_use_gpus(snapshot, node);
}

// By default, NVSHMEM hands its collectives to NCCL, and reserves 1 GiB.
std::vector<Variable> nvshmem_variables(const EngineRun& run) {
  constexpr size_t own_bytes = size_t{32} << 20;
  return {{"NVSHMEM_DISABLE_NCCL", "1"},
          {"NVSHMEM_SYMMETRIC_SIZE", std::to_string(2 * run.largest_bytes + own_bytes)}};
}

std::string nvshmem_lacks(const Case& row) {
  if (has(std::array{Collective::reduce, Collective::gather, Collective::scatter}, row.collective)) {
    return name_of(row.collective);
  }
  if (reduces(row.collective) && row.type != DataType::float32) return "reduction of " + name_of(row.type);
  return missing_reduction(row, {}, Reduction::sum);
}

std::string nvshmem_version(const SharedLibrary& library) {
  auto* get =
      library.find(Symbol<void(int* major, int* minor, int* patch)>{"nvshmemx_vendor_get_version_info"});
  if (get == nullptr) return "";
  int major = 0;
  int minor = 0;
  int patch = 0;
  get(&major, &minor, &patch);
  return fmt::format("{}.{}.{}", major, minor, patch);
}

}  // namespace

LibraryProfile nvshmem_profile() {
  return {.files = {{"nvshmem", "libnvshmem_host.so.3", nvshmem_version}},
          .plan = plan_nvshmem,
          .choices = {{{"NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME"}, Reader::nccl, false}},
          .engine = EngineProfile{.engine = Engine::nvshmem,
                                  .hardware = Hardware::gpu,
                                  .can_run_on = nvshmem_can_run_on,
                                  .limit_seconds = kGpuEngineSeconds,
                                  .ample_bytes = bytes_for_hosts,
                                  .trial_variables = nvshmem_variables,
                                  .lacks = nvshmem_lacks,
                                  .stopped_by = with_gpu_faults({"gpu-no-vmm"})}};
}

}  // namespace allclear
