#include "libraries/profiles.h"

namespace allclear {
namespace {

// MPICH's ch3 gets nothing: Hydra gives it the address that the node is launched by, and it aborts on a
// second.
void plan_libfabric(Planner& planner) {
  planner.set_lists("FI_TCP_IFACE", "", planner.first_port_of_each(),
                    "libfabric's TCP, as under Intel MPI or MPICH, takes one port");
}

}  // namespace

LibraryProfile libfabric_profile() {
  return {.plan = plan_libfabric, .choices = {{{"FI_TCP_IFACE"}, Reader::gloo, true}}};
}

}  // namespace allclear
