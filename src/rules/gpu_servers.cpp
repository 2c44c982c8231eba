#include "libraries/engines.h"
#include "rules/blame.h"
#include "rules/rules.h"
#include "topology/gpu_links.h"

namespace allclear {
namespace {

Strings missing_links(const Facts& facts) {
  return mapped(gpus_lacking_links(facts), [&](const Gpu& gpu) {
    return fmt::format("GPU {} has {} active links, and another has {}", gpu.bus_id, *gpu.nvlinks,
                       most_links(facts, gpu.name));
  });
}

bool has_amd_gpus(const Situation& situation) {
  return situation.any_node([](const Facts& facts) { return facts.has_amd_gpus(); });
}

const CollectiveTrial* passed_nccl_trial(const Situation& situation) {
  const CollectiveTrial* trial = find_collective(situation.snapshot, situation.fabric, Engine::nccl, true);
  return trial != nullptr && trial->passed() ? trial : nullptr;
}

// Only on servers that are built for GPUDirect. Elsewhere NCCL rightly avoids a long way through PCIe.
void find_staged_rdma(const Situation& situation, const CollectiveTrial& trial, Diagnosis& diagnosis) {
  const auto is_staged = [&](NodeId node) {
    const auto any_rank_has = [&](bool gpudirect) {
      return any(trial.ranks,
                 [&](const RankResult& rank) { return rank.node == node && rank.gpudirect == gpudirect; });
    };
    return is_gpu_server(situation.snapshot.facts(node)) && any_rank_has(false) && !any_rank_has(true);
  };
  const std::string marker = "none of its channels to other nodes is marked GDRDMA";
  if (Finding* known = find_cause(diagnosis, "gpudirect-off")) {
    if (!any(known->nodes, is_staged)) return;
    known->confidence = Confidence::observed;
    known->evidence.push_back("NCCL confirms it: " + marker);
    diagnosis.below_hardware = true;
    return;
  }
  blame(situation, diagnosis,
        {.cause = "gpudirect-off",
         .summary = "On {}, NCCL staged all its RDMA traffic through the host's memory.",
         .advice = has_amd_gpus(situation) ? "amd" : ""},
        [&](NodeId node, const Facts& /*facts*/) { return evidence_if(is_staged(node), marker); });
}

void find_unused_nvlink(const Situation& situation, const CollectiveTrial& trial, Diagnosis& diagnosis) {
  if (find_cause(diagnosis, "nvlink-down") != nullptr || find_cause(diagnosis, "p2p-broken") != nullptr)
    return;
  const auto is_switched_off = [](const Facts& facts) {
    return facts.value_of("NCCL_P2P_DISABLE") == "1" || facts.setting("NCCL_P2P_LEVEL") != nullptr;
  };
  const bool by_setting = situation.any_node(is_switched_off);
  blame(situation, diagnosis,
        {.cause = "p2p-broken",
         .confidence = Confidence::likely,
         .summary = "On {}, NCCL went through the host's memory, although links join the GPUs.",
         .advice = has_amd_gpus(situation) ? "xgmi" : "nvlink",
         .of_software = by_setting},
        [&](NodeId node, const Facts& facts) {
          const auto any_rank_used = [&](const char* path) {
            return any(trial.ranks,
                       [&](const RankResult& rank) { return rank.node == node && has(rank.paths, path); });
          };
          return evidence_if(is_gpu_server(facts) && any_rank_used("SHM") && !any_rank_used("P2P"),
                             "its channels between the GPUs go via SHM, and none via P2P");
        });
}

// The clique of most GPUs in each cluster. Other clusters are other racks.
std::map<std::string, int64_t> usual_cliques(const Situation& situation) {
  std::map<std::string, std::map<int64_t, size_t>> counts;
  for (const NodeId node : situation.fabric.nodes) {
    for (const Gpu& gpu : situation.snapshot.facts(node).gpus.devices) {
      if (gpu.domain && is_on_grace(gpu)) ++counts[gpu.domain->cluster][gpu.domain->clique];
    }
  }
  std::map<std::string, int64_t> usual;
  for (const auto& [cluster, cliques] : counts) {
    const auto is_rarer = [](const auto& a, const auto& b) { return a.second < b.second; };
    usual[cluster] = std::max_element(cliques.begin(), cliques.end(), is_rarer)->first;
  }
  return usual;
}

void find_unused_domain(const Situation& situation, const CollectiveTrial& trial, Diagnosis& diagnosis) {
  const NodeIds& nodes = situation.fabric.nodes;
  const std::vector<Gpu>& first_gpus = situation.snapshot.facts(nodes[0]).gpus.devices;
  if (nodes.size() < 2 || first_gpus.empty() || !first_gpus[0].domain || !is_on_grace(first_gpus[0])) return;
  const auto is_in_it = [&](const Gpu& gpu) { return gpu.domain == first_gpus[0].domain; };
  if (situation.nodes_where([&](const Facts& facts) { return all(facts.gpus.devices, is_in_it); }) != nodes)
    return;
  const Measurement measured = measure(situation.snapshot, situation.fabric, trial);
  if (measured.transport == "p2p") return;
  add_finding(situation, diagnosis,
              {.cause = "fabric-manager",
               .confidence = Confidence::likely,
               .nodes = nodes,
               .summary = "NCCL went over the network between {}, although one NVLink domain joins them.",
               .evidence = {"its transport was " + measured.transport},
               .advice = "imex",
               .of_software = true});
}

}  // namespace

void find_missing_nvlinks(const Situation& situation, Diagnosis& diagnosis) {
  const bool is_amd = has_amd_gpus(situation);
  const Finding* finding =
      blame(situation, diagnosis,
            {.cause = "nvlink-down",
             .summary = fmt::format("A GPU of {{}} lacks {}, and every collective waits for it.",
                                    is_amd ? "XGMI links" : "NVLinks"),
             .advice = is_amd ? "amd" : ""},
            [](NodeId /*node*/, const Facts& facts) { return missing_links(facts); });
  diagnosis.below_hardware |= finding != nullptr;
}

void find_split_nvlink_domains(const Situation& situation, Diagnosis& diagnosis) {
  const auto usual = usual_cliques(situation);
  const Finding* finding = blame(
      situation, diagnosis,
      {.cause = "fabric-manager",
       .summary =
           "GPUs of {} are outside the NVLink domain of their rack, so the job's data crosses the network.",
       .advice = "domain"},
      [&](NodeId /*node*/, const Facts& facts) {
        Strings evidence;
        for (const Gpu& gpu : facts.gpus.devices) {
          if (!gpu.domain || !is_on_grace(gpu) || gpu.domain->clique == usual.at(gpu.domain->cluster))
            continue;
          evidence.push_back(fmt::format("GPU {} is in clique {}, and most are in {}", gpu.bus_id,
                                         gpu.domain->clique, usual.at(gpu.domain->cluster)));
        }
        return evidence;
      });
  diagnosis.below_hardware |= finding != nullptr;
}

void find_nccl_detours(const Situation& situation, Diagnosis& diagnosis) {
  const CollectiveTrial* trial = passed_nccl_trial(situation);
  if (trial == nullptr) return;
  const size_t known = diagnosis.findings.size();
  find_unused_efa(situation, *trial, diagnosis);
  find_staged_rdma(situation, *trial, diagnosis);
  find_unused_domain(situation, *trial, diagnosis);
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
