#include "libraries/profiles.h"

namespace allclear {
namespace {

// UCX can't route by subnet, so on a mesh it stays on the common network.
void plan_ucx(Planner& planner) {
  // A list of interfaces means TCP.
  if (planner.rdma.empty() && planner.has_untried_rdma()) return;
  if (planner.rdma.empty() || planner.fabric.rdma.mesh) {
    const Lists shared = planner.shared_ports(planner.ports);
    planner.set_lists("UCX_NET_DEVICES", "", shared, planner.where);
    if (shared != planner.ports)
      planner.set_all("UCX_WARN_INVALID_CONFIG", "n", "that list also names the other nodes' ports");
  } else {
    planner.set_lists("UCX_NET_DEVICES", "", planner.rdma_lists(true),
                      "the RDMA devices of the working rails; an interface name would mean TCP");
  }
}

std::string ucx_version(const SharedLibrary& library) {
  auto* get = library.find(Symbol<const char*()>{"ucp_get_version_string"});
  return get != nullptr ? get() : "";
}

}  // namespace

LibraryProfile ucx_profile() {
  return {.files = {{"ucx", "libucp.so.0", ucx_version}},
          .plan = plan_ucx,
          .choices = {{{"UCX_NET_DEVICES"}, Reader::ucx, true}}};
}

}  // namespace allclear
