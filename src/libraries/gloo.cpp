#include "libraries/profiles.h"

#include "base/files.h"

namespace allclear {
namespace {

void plan_gloo(Planner& planner) {
  planner.set_lists("GLOO_SOCKET_IFNAME", "", planner.ports,
                    planner.where + "; PyTorch would resolve the host name");
  planner.set_lists("TP_SOCKET_IFNAME", "", planner.first_port_of_each(), "PyTorch's RPC takes one port");
}

// We bring it along.
bool gloo_can_run_on(const Snapshot& /*snapshot*/, const NodeIds& /*nodes*/, NodeId /*node*/) { return true; }

std::vector<Variable> gloo_variables(const EngineRun& run) {
  return {{"LD_LIBRARY_PATH", directory_of(run.library)}};
}

std::string gloo_lacks(const Case& row) {
  return missing_reduction(row, {DataType::bfloat16}, Reduction::min);
}

}  // namespace

LibraryProfile gloo_profile() {
  return {
      .plan = plan_gloo,
      .choices = {{{"GLOO_SOCKET_IFNAME"}, Reader::gloo, false}, {{"TP_SOCKET_IFNAME"}, Reader::gloo, false}},
      .engine = EngineProfile{.engine = Engine::gloo,
                              .hardware = Hardware::host,
                              .can_run_on = gloo_can_run_on,
                              .limit_seconds = kHostEngineSeconds,
                              .ample_bytes = bytes_for_hosts,
                              .trial_variables = gloo_variables,
                              .lacks = gloo_lacks}};
}

}  // namespace allclear
