#include "libraries/profiles.h"

namespace allclear {
namespace {

void plan_hccl(Planner& planner) {
  planner.set_lists("HCCL_SOCKET_IFNAME", "=", planner.shared_ports(planner.first_port_of_each()),
                    "where HCCL's ranks meet; by default it takes the first port by name");
  planner.cancel("HCCL_IF_IP", "it outranks HCCL_SOCKET_IFNAME, and one address fits only one node");
}

}  // namespace

LibraryProfile hccl_profile() {
  return {.plan = plan_hccl,
          .choices = {{{"HCCL_SOCKET_IFNAME"}, Reader::nccl, false}},
          .engine = Engine::hccl,
          .stopped_by = {"hccl-tls-mismatch", "hccl-link", "link-down", "address-missing", "npu-fault",
                         "hccl-version-mismatch", "leftover-processes"}};
}

}  // namespace allclear
