#include "base/lists.h"
#include "libraries/engines.h"
#include "rules/rules.h"
#include "schedule/pair_sweeps.h"

namespace allclear {
namespace {

void list_gpus(const Situation& situation, std::vector<NotChecked>& list) {
  const NodeIds no_driver =
      situation.nodes_where([](const Facts& facts) { return !facts.gpus.driver_installed && !facts.npus; });
  if (!no_driver.empty()) list.push_back({"gpu", "there is no GPU driver on " + situation.names(no_driver)});
  const NodeIds blind = situation.nodes_where(
      [](const Facts& facts) { return facts.gpus.driver_installed && facts.gpus.devices.empty(); });
  if (!blind.empty()) {
    list.push_back({"gpu", fmt::format("CUDA or HIP offers none on {}: {}", situation.names(blind),
                                       situation.snapshot.facts(blind[0]).gpus.error)});
  }
  const NodeIds unknown_use = situation.nodes_where([](const Facts& facts) {
    return any(facts.gpus.devices, [](const Gpu& gpu) { return !gpu.processes; });
  });
  if (!unknown_use.empty())
    list.push_back({"gpu users", "NVML lists no processes on " + situation.names(unknown_use)});
}

void list_hidden_by_rights(const Situation& situation, std::vector<NotChecked>& list) {
  const NodeIds no_log = situation.nodes_where([](const Facts& facts) {
    return !facts.gpus.devices.empty() && !facts.has_amd_gpus() && !facts.gpus.xids;
  });
  if (!no_log.empty())
    list.push_back({"xid", "only root may read the kernel's log on " + situation.names(no_log)});
  const NodeIds no_tool = situation.nodes_where([](const Facts& facts) {
    return facts.npus && (facts.npus->chips.empty() ||
                          any(facts.npus->chips, [](const Npu& chip) { return !chip.tls || !chip.link_up; }));
  });
  if (!no_tool.empty())
    list.push_back(
        {"npu ports", "npu-smi or hccn_tool is absent or needs root on " + situation.names(no_tool)});
}

void list_rdma(const Situation& situation, std::vector<NotChecked>& list) {
  if (!situation.fabric.rdma.trials.empty()) return;
  if (any(situation.measurements, [](const Measurement& measured) { return measured.transport == "rdma"; }))
    return;
  const NodeIds without = situation.nodes_where([](const Facts& facts) {
    return !any(facts.rdma, [](const RdmaPort& port) { return port.active(); });
  });
  list.push_back({"rdma", without.empty() ? "no rail that works has it on all its nodes"
                                          : "there is no active RDMA port on " + situation.names(without)});
}

const char* why_not_run(const Situation& situation, Engine engine) {
  if (situation.snapshot.out_of_time) return "the time ran out";
  if (situation.fabric.layout == Layout::none) return "no network joins all nodes";
  return engine == Engine::nvshmem ? "between nodes it needs GPUDirect RDMA" : "it can't cross this fabric";
}

void list_engines(const Situation& situation, std::vector<NotChecked>& list) {
  const Fabric& fabric = situation.fabric;
  if (any(situation.snapshot.collectives, [](const CollectiveTrial& trial) { return trial.swept; })) return;
  for (const Engine engine : {Engine::nccl, Engine::hccl, Engine::mpi, Engine::nvshmem}) {
    if (!is_installed(situation.snapshot, fabric, engine) ||
        find_collective(situation.snapshot, fabric, engine, true) != nullptr)
      continue;
    list.push_back({name_of(engine), why_not_run(situation, engine)});
  }
}

}  // namespace

void list_what_was_not_checked(const Situation& situation, Diagnosis& diagnosis) {
  const Snapshot& snapshot = situation.snapshot;
  std::vector<NotChecked>& list = diagnosis.not_checked;
  NodeIds absent;
  for (NodeId node = 0; node < snapshot.nodes.size(); ++node) {
    if (!snapshot.is_live(node)) absent.push_back(node);
  }
  if (!absent.empty()) list.push_back({"nodes", situation.names(absent) + " took no part"});
  if (situation.fabric.nodes.empty()) return;
  for (const NodeId node : situation.fabric.nodes) {
    for (const NotChecked& gap : snapshot.facts(node).not_checked)
      list.push_back({gap.what, snapshot.name(node) + ": " + gap.why});
  }
  if (snapshot.request.passive) {
    list.push_back({"network", "--passive sends nothing, so cabling, firewalls and speeds are unknown"});
    list.push_back({"collective", "--passive runs none"});
    list_gpus(situation, list);
    list_hidden_by_rights(situation, list);
    return;
  }
  if (situation.fabric.layout == Layout::single)
    list.push_back({"network", "a single node can't prove one; name two or more"});
  if (snapshot.out_of_time) list.push_back({"trials", "--timeout ran out before all had run"});
  if (situation.fabric.nodes.size() > kMaxNodesWithAllPairs) {
    list.push_back(
        {"pairs", fmt::format("beyond {} nodes, each connects only to those 1, 2, 4, 8... places after it",
                              kMaxNodesWithAllPairs)});
  }
  list_slow_networks(situation, diagnosis);
  list_gpus(situation, list);
  list_hidden_by_rights(situation, list);
  list_rdma(situation, list);
  list_engines(situation, list);
}

}  // namespace allclear
