#include "base/lists.h"
#include "fabric/planner.h"

// These are planned whether or not the survey found them: jobs often bring them along in a container.
namespace allclear {
namespace {

void plan_nvshmem_and_hccl(Planner& planner) {
  const Lists first_ports = planner.shared_ports(planner.first_port_of_each());
  planner.set_lists("NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME", "=", first_ports,
                    "NVSHMEM doesn't read NCCL_SOCKET_IFNAME");
  if (!planner.rdma.empty() && !planner.fabric.rdma.mesh) {
    planner.set_lists("NVSHMEM_HCA_LIST", "", planner.rdma_lists(true),
                      "the RDMA devices of the working rails");
  }
  if (planner.fabric.common[0].is_v6())
    planner.set_all("NVSHMEM_BOOTSTRAP_UID_SOCK_FAMILY", "AF_INET6", "these ports share only IPv6 subnets");
  planner.set_lists("HCCL_SOCKET_IFNAME", "=", first_ports,
                    "where HCCL's ranks meet; by default it takes the first port by name");
  planner.cancel("HCCL_IF_IP", "it outranks HCCL_SOCKET_IFNAME, and one address fits only one node");
}

void plan_addresses(Planner& planner) {
  Lists own;
  for (const auto& [node, plan] : planner.plan) own[node] = {plan.address.text()};
  planner.set_all("MASTER_ADDR", own.begin()->second[0],
                  "PyTorch: the first node's address, as its name may lead elsewhere");
  planner.set_lists("VLLM_HOST_IP", "", own, "vLLM would announce the address of the default route");
  planner.set_lists("RAY_NODE_IP_ADDRESS", "", own,
                    "for ray start --node-ip-address, which must agree with VLLM_HOST_IP");
}

}  // namespace

void plan_frameworks(Planner& planner) {
  planner.set_lists("GLOO_SOCKET_IFNAME", "", planner.ports,
                    planner.where + "; PyTorch would resolve the host name");
  planner.set_lists("TP_SOCKET_IFNAME", "", planner.first_port_of_each(), "PyTorch's RPC takes one port");
  plan_nvshmem_and_hccl(planner);
  plan_addresses(planner);
}

}  // namespace allclear
