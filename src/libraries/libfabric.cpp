#include "libraries/profiles.h"

namespace allclear {
namespace {

// MPICH's ch3 gets nothing: Hydra gives it the address that the node is launched by, and it aborts on a
// second.
void plan_libfabric(Planner& planner) {
  planner.set_lists("FI_TCP_IFACE", "", planner.first_port_of_each(),
                    "libfabric's TCP, as under Intel MPI or MPICH, takes one port");
}

std::string libfabric_version(const SharedLibrary& library) {
  auto* get = library.find(Symbol<uint32_t()>{"fi_version"});
  return get != nullptr ? fmt::format("{}.{}", get() >> 16U, get() & 0xFFFFU) : "";
}

}  // namespace

LibraryProfile libfabric_profile() {
  return {.files = {{"libfabric", "libfabric.so.1", libfabric_version}},
          .plan = plan_libfabric,
          .choices = {{{"FI_TCP_IFACE"}, Reader::gloo, true}}};
}

}  // namespace allclear
