#include "libraries/profiles.h"

namespace allclear {
namespace {

void plan_nvshmem(Planner& planner) {
  planner.set_lists("NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME", "=",
                    planner.shared_ports(planner.first_port_of_each()),
                    "NVSHMEM doesn't read NCCL_SOCKET_IFNAME");
  if (!planner.rdma.empty() && !planner.fabric.rdma.mesh)
    planner.set_lists("NVSHMEM_HCA_LIST", "", planner.rdma_lists(true),
                      "the RDMA devices of the working rails");
  if (planner.fabric.common[0].is_v6())
    planner.set_all("NVSHMEM_BOOTSTRAP_UID_SOCK_FAMILY", "AF_INET6", "these ports share only IPv6 subnets");
}

}  // namespace

LibraryProfile nvshmem_profile() {
  return {.plan = plan_nvshmem,
          .choices = {{{"NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME"}, Reader::nccl, false}},
          .engine = Engine::nvshmem,
          .stopped_by = with_gpu_faults({"gpu-no-vmm"})};
}

}  // namespace allclear
