#include <set>

#include "base/lists.h"
#include "base/units.h"
#include "libraries/engines.h"
#include "libraries/profiles.h"
#include "topology/rail_crossings.h"

namespace allclear {
namespace {

constexpr int kNcclSubnetPrefix = 24;  // What its subnet-aware routing assumes.

// With RDMA the sockets only start the job, and one rail is enough for that.
void plan_nccl_sockets(Planner& planner) {
  planner.set_lists("NCCL_SOCKET_IFNAME", "=",
                    planner.shared_ports(planner.rdma.empty() ? planner.ports : planner.first_port_of_each()),
                    planner.where);
  if (planner.fabric.common[0].is_v6())
    planner.set_all("NCCL_SOCKET_FAMILY", "AF_INET6", "these ports share only IPv6 subnets");
  planner.cancel("NCCL_COMM_ID", "it makes NCCL ignore NCCL_SOCKET_IFNAME");
}

// What NCCL takes by itself: the first RoCE v2 entry of an IPv4 address.
bool is_nccls_own_choice(const RdmaMember& member) {
  const Gid* gid = first(member.port->gids,
                         [](const Gid& each) { return each.type == "RoCE v2" && !each.address.is_v6(); });
  return !member.end.gid_index || (gid != nullptr && gid->index == member.end.gid_index);
}

// The narrowest subnet that holds the IPv4 addresses of all these RoCE ports.
Cidr range_around(const std::vector<RdmaMember>& members) {
  Cidr range{*members[0].address, 32};
  const auto is_covered = [&](const RdmaMember& member) { return range.covers(*member.address); };
  while (range.prefix > 0 && !all(members, is_covered)) --range.prefix;
  return range.subnet();
}

// One index serves all devices of a process, so it is set only where NCCL wouldn't find the right entries.
void plan_nccl_gids(Planner& planner) {
  for (const auto& entry : planner.rdma) {
    const std::vector<RdmaMember>& members = entry.second;
    const Facts& facts = planner.facts(entry.first);
    const Library* nccl = facts.nccl();
    const bool too_old =
        nccl != nullptr && !nccl->version.empty() && compare_versions(nccl->version, "2.21.5") < 0;
    const bool misled = !all(members, is_nccls_own_choice);
    const auto index = members[0].end.gid_index;
    const bool agree = all(members, [&](const RdmaMember& member) { return member.end.gid_index == index; });
    auto& settings = planner.plan[entry.first].settings;
    if (!index) continue;
    if (agree && (too_old || misled || facts.setting("NCCL_IB_GID_INDEX") != nullptr)) {
      settings.push_back(
          {"NCCL_IB_GID_INDEX", std::to_string(*index), "the RoCE v2 entry of this node's fabric addresses"});
      continue;
    }
    if (facts.setting("NCCL_IB_GID_INDEX") != nullptr)
      settings.push_back({"NCCL_IB_GID_INDEX", "-1",
                          "this node's devices need different entries, which NCCL finds by itself"});
    if (misled && !members[0].address->is_v6())
      settings.push_back(
          {"NCCL_IB_ADDR_RANGE", range_around(members).text(), "the ports have other addresses too"});
  }
}

void plan_nccl_rdma(Planner& planner) {
  if (planner.rdma.empty()) {
    const auto has_roce = [&](NodeId node) {
      return any(planner.facts(node).rdma,
                 [](const RdmaPort& port) { return port.active() && !port.interfaces.empty(); });
    };
    if (any(planner.fabric.nodes, has_roce) && !planner.has_untried_rdma()) {
      planner.set_all("NCCL_IB_DISABLE", "1",
                      "RDMA has failed, or a node has none, and NCCL would still try it");
    }
    return;
  }
  planner.set_lists("NCCL_IB_HCA", "=", planner.rdma_lists(false), "the RDMA devices of the working rails");
  plan_nccl_gids(planner);
  for (auto& [node, own] : planner.plan) {
    if (planner.facts(node).value_of("NCCL_IB_DISABLE") == "1")
      own.settings.push_back({"NCCL_IB_DISABLE", "0", "RDMA works"});
  }
  if (rails_are_isolated(planner.snapshot, planner.fabric.rdma))
    planner.set_all("NCCL_CROSS_NIC", "0", "a write from one rail to another doesn't get through");
  if (!planner.fabric.rdma.mesh) return;
  planner.set_all("NCCL_IB_SUBNET_AWARE_ROUTING", "1",
                  "on a mesh, each peer is behind another port (needs NCCL 2.30.7)");
  planner.set_all("NCCL_IB_MERGE_NICS", "0", "ports that lead to different peers must not be fused");
  planner.set_all("NCCL_NET_PLUGIN", "none", "only NCCL's own RDMA code routes by subnet");
  int prefix = kNcclSubnetPrefix;
  for (const Rail& rail : planner.fabric.rails) {
    if (rail.network == Network::fabric)
      prefix = std::max(prefix, subnet_of(planner.snapshot, rail.members[0]).prefix);
  }
  if (prefix > kNcclSubnetPrefix) {
    planner.set_all("NCCL_IB_SUBNET_PREFIX_LEN", std::to_string(prefix),
                    "the mesh's subnets are narrower than /24");
  }
}

// NCCL knows a host by name and boot id, which network namespaces of one machine share.
void plan_nccl_identity(Planner& planner) {
  std::set<std::string> hosts;
  for (const NodeId node : planner.fabric.nodes)
    hosts.insert(planner.facts(node).identity.host_name + planner.facts(node).identity.boot_id);
  if (hosts.size() == planner.fabric.nodes.size()) return;
  for (auto& [node, own] : planner.plan) {
    own.settings.push_back({"NCCL_HOSTID", fmt::format("{}-{}", planner.snapshot.name(node), node),
                            "several nodes have the same host name and boot id"});
  }
}

void plan_nccl(Planner& planner) {
  plan_nccl_sockets(planner);
  plan_nccl_rdma(planner);
  plan_nccl_identity(planner);
}

bool nccl_can_run_on(const Snapshot& snapshot, const NodeIds& /*nodes*/, NodeId node) {
  return has_nccl(snapshot.facts(node)) && may_use_gpus(snapshot, node);
}

// GPUs that NVLink joins are so fast together that less would time only their latency.
int64_t nccl_bytes(const Facts& facts) {
  const size_t linked = filtered(facts.gpus.devices, [](const Gpu& gpu) { return gpu.nvlinks > 0; }).size();
  if (linked < 2) return bytes_for_one_device(facts);
  return std::min<int64_t>(static_cast<int64_t>(linked) * 128 * kMiB, 1024 * kMiB);
}

// Only the log tells which transport NCCL took. RAS would listen on a port that a live job may want.
std::vector<Variable> nccl_variables(const EngineRun& /*run*/) {
  return {{"NCCL_DEBUG", "INFO"},
          {"NCCL_DEBUG_SUBSYS", "INIT,NET,ENV,BOOTSTRAP"},
          {"NCCL_DEBUG_FILE", ""},
          {"NCCL_RAS_ENABLE", "0"}};
}

std::string nccl_lacks(const Case& row) { return missing_reduction(row, {}, Reduction::mulsum); }

std::string nccl_version(const SharedLibrary& library) {
  constexpr Symbol<int(int* code)> get_version{"ncclGetVersion"};
  int code = 0;
  if (library.call(get_version, &code) != 0) return "";
  const int major = code < 10000 ? 1000 : 10000;  // The minor number got a second digit in 2.9.
  return fmt::format("{}.{}.{}", code / major, code % major / 100, code % 100);
}

}  // namespace

LibraryProfile nccl_profile() {
  return {.files = {{"nccl", "libnccl.so.2", nccl_version},
                    {"rccl", "librccl.so.1", nccl_version},
                    {"rccl", "librccl.so", nccl_version},  // In PyTorch's wheels.
                    {"ibverbs", "libibverbs.so.1"}},
          .plan = plan_nccl,
          .choices = {{{"NCCL_SOCKET_IFNAME"}, Reader::nccl, true}},
          .engine = EngineProfile{.engine = Engine::nccl,
                                  .hardware = Hardware::gpu,
                                  .can_run_on = nccl_can_run_on,
                                  .limit_seconds = kGpuEngineSeconds,
                                  .ample_bytes = nccl_bytes,
                                  .trial_variables = nccl_variables,
                                  .lacks = nccl_lacks,
                                  .stopped_by = with_gpu_faults({"nccl-version-mismatch", "shm-too-small"})}};
}

}  // namespace allclear
