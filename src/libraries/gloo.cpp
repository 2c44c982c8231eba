#include "libraries/profiles.h"

namespace allclear {
namespace {

void plan_gloo(Planner& planner) {
  planner.set_lists("GLOO_SOCKET_IFNAME", "", planner.ports,
                    planner.where + "; PyTorch would resolve the host name");
  planner.set_lists("TP_SOCKET_IFNAME", "", planner.first_port_of_each(), "PyTorch's RPC takes one port");
}

}  // namespace

LibraryProfile gloo_profile() {
  return {
      .plan = plan_gloo,
      .choices = {{{"GLOO_SOCKET_IFNAME"}, Reader::gloo, false}, {{"TP_SOCKET_IFNAME"}, Reader::gloo, false}},
      .engine = Engine::gloo};
}

}  // namespace allclear
