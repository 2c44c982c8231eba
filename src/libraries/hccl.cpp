#include "libraries/profiles.h"

#include "libraries/engines.h"

namespace allclear {
namespace {

void plan_hccl(Planner& planner) {
  planner.set_lists("HCCL_SOCKET_IFNAME", "=", planner.shared_ports(planner.first_port_of_each()),
                    "where HCCL's ranks meet; by default it takes the first port by name");
  planner.cancel("HCCL_IF_IP", "it outranks HCCL_SOCKET_IFNAME, and one address fits only one node");
}

// HCCL says why it can't connect only after its own timeout, and 20 s more.
constexpr double kHcclSeconds = 170;

bool hccl_can_run_on(const Snapshot& snapshot, const NodeIds& nodes, NodeId node) {
  const Facts& facts = snapshot.facts(node);
  if (nodes.size() > 1 && has_single_server_npus(facts)) return false;
  return has_hccl(facts) && (snapshot.request.use_busy_gpus || npus_in_use(facts).empty());
}

// Jobs often set these timeouts to hours. The one for connecting is the shortest that HCCL accepts. The other
// must outlast it, or ranks that merely wait would fail first, and the Ascend 910 counts it in steps of 68 s.
std::vector<Variable> hccl_variables(const EngineRun& run) {
  std::vector<Variable> variables = {{"HCCL_CONNECT_TIMEOUT", "120"}};
  if (!run.is_sweep) variables.push_back({"HCCL_EXEC_TIMEOUT", "136"});
  return variables;
}

std::string hccl_lacks(const Case& row) {
  if (row.collective == Collective::gather || row.collective == Collective::scatter)
    return name_of(row.collective);
  if (reduces(row.collective) && row.type == DataType::bfloat16 && row.reduction == Reduction::prod) {
    return "prod of bfloat16";
  }
  return missing_reduction(row, {DataType::uint8, DataType::uint32, DataType::uint64, DataType::float64},
                           Reduction::min);
}

}  // namespace

LibraryProfile hccl_profile() {
  return {
      .files = {{"hccl", "libhccl.so"}},
      .plan = plan_hccl,
      .choices = {{{"HCCL_SOCKET_IFNAME"}, Reader::nccl, false}},
      .engine = EngineProfile{.engine = Engine::hccl,
                              .hardware = Hardware::npu,
                              .can_run_on = hccl_can_run_on,
                              .limit_seconds = kHcclSeconds,
                              .ample_bytes = bytes_for_one_device,
                              .trial_variables = hccl_variables,
                              .lacks = hccl_lacks,
                              .stopped_by = {"hccl-tls-mismatch", "hccl-link", "link-down", "address-missing",
                                             "npu-fault", "hccl-version-mismatch", "leftover-processes"}}};
}

}  // namespace allclear
