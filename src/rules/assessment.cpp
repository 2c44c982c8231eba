#include "rules/assessment.h"

#include "base/lists.h"
#include "rules/blame.h"
#include "rules/rules.h"
#include "topology/shared_networks.h"

namespace allclear {
namespace {

// From the ground up: logins, cables and addresses; then libraries, settings, and the collectives that need
// them all.
constexpr std::array kNetworkRules = {find_unmet_fabric_choice, of_software<find_misleading_aliases>,
                                      find_address_faults,      find_strangers,
                                      find_detached_ports,      find_firewalls,
                                      find_ambiguous_subnets,   find_routed_rail_faults,
                                      find_missing_routes,      find_mtu_faults,
                                      find_failed_links,        find_shadowed_addresses,
                                      find_source_only_rails,   find_rdma_device_faults,
                                      find_rdma_link_faults,    find_idle_ports};
constexpr std::array kProofRules = {escalate_cut_pairs,
                                    find_failed_pairs,
                                    find_narrow_pcie,
                                    find_slow_links,
                                    find_leftovers,
                                    find_absent_gpus,
                                    find_gpu_faults,
                                    find_missing_nvlinks,
                                    find_split_nvlink_domains,
                                    find_slow_gpus,
                                    find_failed_gpu_trials,
                                    find_npu_faults,
                                    find_small_shm,
                                    find_full_disks,
                                    of_software<find_program_faults>,
                                    of_software<find_mpi_mixups>,
                                    find_unfit_gpu_code,
                                    of_software<find_nccl_gaps>,
                                    of_software<find_nvshmem_gaps>,
                                    of_software<find_mpi_gaps>,
                                    find_bad_settings,
                                    find_interface_faults,
                                    find_settings_against_rdma,
                                    of_software<find_bad_host_names>,
                                    of_software<find_differences>,
                                    find_efa_failures,
                                    find_failed_collectives,
                                    find_nccl_detours,
                                    find_untried_rdma_rails,
                                    find_faulty_parts,
                                    find_risen_counters,
                                    find_shortfall,
                                    find_mpi_without_cuda,
                                    find_unforwarded_settings,
                                    find_passing_silences,
                                    advise_hpl};

// Pods that share their machine's network would look like nodes that have taken each other's addresses.
void apply_network_rules(const Situation& situation, Diagnosis& diagnosis) {
  const Snapshot& snapshot = situation.snapshot;
  std::optional<Situation> of_machines;
  if (network_nodes(snapshot) != situation.fabric.nodes)
    of_machines.emplace(snapshot, judge_fabric(snapshot, map_wiring(snapshot)));
  for (const auto rule : kNetworkRules) rule(of_machines ? *of_machines : situation, diagnosis);
}

void apply_rules(const Situation& situation, Depth depth, Diagnosis& diagnosis) {
  Diagnosis isolation;
  if (!find_isolated_containers(situation, isolation)) {
    apply_network_rules(situation, diagnosis);
    if (depth == Depth::proof) {
      for (const auto rule : kProofRules) rule(situation, diagnosis);
    }
  }
  if (depth == Depth::proof) find_missing_container_options(situation, diagnosis);
  append(diagnosis.findings, isolation.findings);
}

// Whatever the rules have missed, nothing is cleared without proof.
void demand_proof(const Situation& situation, Depth depth, Diagnosis& diagnosis) {
  const Snapshot& snapshot = situation.snapshot;
  const auto is_of_deciding_engine = [&](const Measurement& each) { return each.engine == situation.engine; };
  const bool has_network = situation.fabric.layout != Layout::none;
  const bool proved = depth == Depth::plan ? has_network && !snapshot.out_of_time
                                           : any(situation.measurements, is_of_deciding_engine);
  const bool everywhere = situation.fabric.nodes.size() == snapshot.nodes.size();
  if ((proved && everywhere) || diagnosis.has(Severity::error)) return;
  // With no network left, the first fault of the network is what stopped the job.
  Finding* warning =
      first(diagnosis.findings, [](const Finding& each) { return each.severity == Severity::warning; });
  if (!has_network && !snapshot.out_of_time && warning != nullptr) {
    warning->severity = Severity::error;
    return;
  }
  Finding finding{.cause = "unexplained", .severity = Severity::error};
  if (snapshot.out_of_time) {
    finding.summary = fmt::format("The {:g} s of --timeout ran out before the nodes were proved.",
                                  snapshot.request.timeout_seconds.value_or(snapshot.seconds));
    finding.advice = "timeout";
    // Among several nodes, nothing shows which took the time.
    if (snapshot.nodes.size() == 1) finding.nodes = {0};
  } else {
    finding.summary =
        fmt::format("No all-reduce through {} could be run on all nodes.", name_of(situation.engine));
    if (situation.engine == Engine::mpi) finding.advice = "mpi";
  }
  diagnosis.findings.push_back(finding);
}

}  // namespace

Verdict verdict_of(const Diagnosis& diagnosis) {
  if (diagnosis.has(Severity::error)) return Verdict::broken;
  if (diagnosis.below_hardware) return Verdict::degraded;
  return diagnosis.has(Severity::warning) ? Verdict::usable : Verdict::clear;
}

Assessment::Assessment(const Snapshot& snapshot, Depth depth, const Rule& last) : situation(snapshot) {
  find_unreached_nodes(situation, diagnosis);
  // Trials that were cut short would make healthy cables look unplugged.
  if (!snapshot.out_of_time || !next_step(snapshot, Depth::plan)) apply_rules(situation, depth, diagnosis);
  if (depth == Depth::proof) {
    list_what_was_not_checked(situation, diagnosis);
  } else {
    diagnosis.below_hardware |= situation.fabric.layout == Layout::management;
    diagnosis.not_checked.push_back({"collective", "only allclear check runs one"});
  }
  if (last) last(situation, diagnosis);
  demand_proof(situation, depth, diagnosis);
  sort_by_severity(diagnosis);
  repairs = plan_repairs(snapshot, situation.fabric, diagnosis.findings);
  finish_findings(situation, diagnosis, repairs);
  verdict = verdict_of(diagnosis);
}

Assessment::Assessment(const Snapshot& snapshot, const Rule& only) : situation(snapshot) {
  only(situation, diagnosis);
  finish_findings(situation, diagnosis);
  verdict = verdict_of(diagnosis);
}

}  // namespace allclear
