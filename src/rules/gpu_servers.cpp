#include "libraries/engines.h"
#include "rules/blame.h"
#include "rules/rules.h"
#include "topology/rdma_cards.h"

namespace allclear {
namespace {

// A PCIe card without a bridge has no links by design, even beside a bridged pair.
bool should_have_nvlinks(const Gpu& gpu) {
  return gpu.nvlinks > 0 || gpu.health.fabric_state > 0 || contains(gpu.name, "SXM");
}

// By the GPU's siblings, as the full number differs from one product to the next.
Strings missing_nvlinks(const Facts& facts) {
  std::map<std::string, int> most_by_model;
  for (const Gpu& gpu : facts.gpus.devices) {
    most_by_model[gpu.name] = std::max(most_by_model[gpu.name], gpu.nvlinks.value_or(0));
  }
  Strings evidence;
  for (const Gpu& gpu : facts.gpus.devices) {
    const int most = most_by_model[gpu.name];
    // MIG switches a GPU's links off.
    if (!gpu.nvlinks || *gpu.nvlinks == most || gpu.mig == true || !should_have_nvlinks(gpu)) continue;
    evidence.push_back(
        fmt::format("GPU {} has {} active links, and another has {}", gpu.bus_id, *gpu.nvlinks, most));
  }
  return evidence;
}

bool has_switched_gpus(const Facts& facts) {
  const auto switched = [](const Gpu& gpu) { return gpu.nvlinks > 0 && gpu.health.fabric_state > 0; };
  return facts.gpus.devices.size() > 1 && all(facts.gpus.devices, switched);
}

const CollectiveTrial* passed_nccl_trial(const Situation& situation) {
  const CollectiveTrial* trial = find_collective(situation.snapshot, situation.fabric, Engine::nccl, true);
  return trial != nullptr && trial->passed() ? trial : nullptr;
}

void find_unused_efa(const Situation& situation, const Measurement& measured, Diagnosis& diagnosis) {
  const NodeIds with_efa =
      situation.nodes_where([](const Facts& facts) { return !active_efa_ports(facts).empty(); });
  if (measured.transport != "tcp" || with_efa.size() < 2 || with_efa != situation.fabric.nodes) return;
  const size_t devices = active_efa_ports(situation.snapshot.facts(with_efa[0])).size();
  add_finding(situation, diagnosis,
              {.cause = "rdma-unused",
               .nodes = with_efa,
               .summary = fmt::format("{} ran over TCP, beside {} on each node.", measured.library,
                                      counted(devices, "EFA device")),
               .evidence = {"its sockets carried the data through " + listed(measured.devices)},
               .advice = "efa"});
}

// Only on servers that are built for GPUDirect. Elsewhere NCCL rightly avoids a long way through PCIe.
void find_staged_rdma(const Situation& situation, const CollectiveTrial& trial, Diagnosis& diagnosis) {
  if (find_cause(diagnosis, "gpudirect-off") != nullptr) return;
  blame(situation, diagnosis,
        {.cause = "gpudirect-off",
         .summary = "On {}, NCCL staged all its RDMA traffic through the host's memory."},
        [&](NodeId node, const Facts& facts) {
          const auto any_rank_has = [&](bool gpudirect) {
            return any(trial.ranks, [&](const RankResult& rank) {
              return rank.node == node && rank.gpudirect == gpudirect;
            });
          };
          return evidence_if(has_switched_gpus(facts) && any_rank_has(false) && !any_rank_has(true),
                             "none of its channels over NET/IB is marked GDRDMA");
        });
}

void find_unused_nvlink(const Situation& situation, const CollectiveTrial& trial, Diagnosis& diagnosis) {
  if (find_cause(diagnosis, "nvlink-down") != nullptr || find_cause(diagnosis, "p2p-broken") != nullptr)
    return;
  const auto is_switched_off = [](const Facts& facts) {
    return facts.value_of("NCCL_P2P_DISABLE") == "1" || facts.setting("NCCL_P2P_LEVEL") != nullptr;
  };
  const bool by_setting = !situation.nodes_where(is_switched_off).empty();
  blame(situation, diagnosis,
        {.cause = "p2p-broken",
         .confidence = Confidence::likely,
         .summary = "On {}, NCCL went through the host's memory, although NVLink joins the GPUs.",
         .advice = "nvlink",
         .of_software = by_setting},
        [&](NodeId node, const Facts& facts) {
          const auto any_rank_used = [&](const char* path) {
            return any(trial.ranks,
                       [&](const RankResult& rank) { return rank.node == node && has(rank.paths, path); });
          };
          return evidence_if(has_switched_gpus(facts) && any_rank_used("SHM") && !any_rank_used("P2P"),
                             "its channels between the GPUs go via SHM, and none via P2P");
        });
}

}  // namespace

void find_missing_nvlinks(const Situation& situation, Diagnosis& diagnosis) {
  const Finding* finding = blame(
      situation, diagnosis,
      {.cause = "nvlink-down", .summary = "A GPU of {} lacks NVLinks, and every collective waits for it."},
      [](NodeId /*node*/, const Facts& facts) { return missing_nvlinks(facts); });
  diagnosis.below_hardware |= finding != nullptr;
}

void find_nccl_detours(const Situation& situation, Diagnosis& diagnosis) {
  const CollectiveTrial* trial = passed_nccl_trial(situation);
  if (trial == nullptr) return;
  const size_t known = diagnosis.findings.size();
  find_unused_efa(situation, measure(situation.snapshot, situation.fabric, *trial), diagnosis);
  find_staged_rdma(situation, *trial, diagnosis);
  find_unused_nvlink(situation, *trial, diagnosis);
  diagnosis.below_hardware |= situation.engine == Engine::nccl && diagnosis.findings.size() > known;
}

// A saved snapshot may lack writes that would be tried today.
void find_untried_rdma_rails(const Situation& situation, Diagnosis& diagnosis) {
  const RdmaFabric& rdma = situation.fabric.rdma;
  if (rdma.trials.empty() || !situation.fabric.uses_rdma()) return;
  blame(situation, diagnosis,
        {.cause = "rdma-rail-unused",
         .confidence = Confidence::possible,
         .summary = "On {}, no trial has used some of the active RDMA ports.",
         .fix = {"Try them all: allclear check " + situation.host_arguments(situation.fabric.nodes)}},
        [&](NodeId node, const Facts& /*facts*/) {
          Strings devices;
          for (const RdmaRail& rail : rdma.rails) {
            const RdmaMember* member = rail.on(node);
            if (member == nullptr || rail.state != RailState::untested) continue;
            if (rdma.results_of(rail).empty()) add_once(devices, member->end.device);
          }
          return evidence_if(!devices.empty(), listed(devices));
        });
}

}  // namespace allclear
