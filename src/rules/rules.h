#pragma once

#include "repair/repairs.h"
#include "rules/situation.h"

inline constexpr int64_t kDockersShm = int64_t{64} << 20;

// A rule touches no file, clock or network. It adds to the diagnosis, and may look at what earlier rules
// found, so that a cause hides its symptoms. assessment.cpp has their order.
namespace allclear {

void find_unreached_nodes(const Situation& situation, Diagnosis& diagnosis);
void find_misleading_aliases(const Situation& situation, Diagnosis& diagnosis);
void find_bad_host_names(const Situation& situation, Diagnosis& diagnosis);

void find_leftovers(const Situation& situation, Diagnosis& diagnosis);
void find_nccl_gaps(const Situation& situation, Diagnosis& diagnosis);
void find_mpi_gaps(const Situation& situation, Diagnosis& diagnosis);

void find_address_faults(const Situation& situation, Diagnosis& diagnosis);
void find_ambiguous_subnets(const Situation& situation, Diagnosis& diagnosis);
void find_detached_ports(const Situation& situation, Diagnosis& diagnosis);
void find_missing_routes(const Situation& situation, Diagnosis& diagnosis);
void find_routed_rail_faults(const Situation& situation, Diagnosis& diagnosis);
void find_source_only_rails(const Situation& situation, Diagnosis& diagnosis);
void find_shadowed_addresses(const Situation& situation, Diagnosis& diagnosis);
void find_unmet_fabric_choice(const Situation& situation, Diagnosis& diagnosis);
void find_idle_ports(const Situation& situation, Diagnosis& diagnosis);
void list_slow_networks(const Situation& situation, Diagnosis& diagnosis);
void escalate_cut_pairs(const Situation& situation, Diagnosis& diagnosis);
void find_full_disks(const Situation& situation, Diagnosis& diagnosis);
void find_failed_links(const Situation& situation, Diagnosis& diagnosis);
void find_passing_silences(const Situation& situation, Diagnosis& diagnosis);

void find_interface_faults(const Situation& situation, Diagnosis& diagnosis);
void find_failed_collectives(const Situation& situation, Diagnosis& diagnosis);
void find_firewalls(const Situation& situation, Diagnosis& diagnosis);
void find_strangers(const Situation& situation, Diagnosis& diagnosis);
void find_mtu_faults(const Situation& situation, Diagnosis& diagnosis);
void find_slow_links(const Situation& situation, Diagnosis& diagnosis);
void find_narrow_pcie(const Situation& situation, Diagnosis& diagnosis);
void find_rdma_device_faults(const Situation& situation, Diagnosis& diagnosis);
void find_rdma_link_faults(const Situation& situation, Diagnosis& diagnosis);
void find_bad_settings(const Situation& situation, Diagnosis& diagnosis);
void find_settings_against_rdma(const Situation& situation, Diagnosis& diagnosis);
void find_unforwarded_settings(const Situation& situation, Diagnosis& diagnosis);
void find_absent_gpus(const Situation& situation, Diagnosis& diagnosis);
void find_gpu_faults(const Situation& situation, Diagnosis& diagnosis);
void find_missing_nvlinks(const Situation& situation, Diagnosis& diagnosis);
void find_split_nvlink_domains(const Situation& situation, Diagnosis& diagnosis);
// By each GPU's own clock and copies.
void find_slow_gpus(const Situation& situation, Diagnosis& diagnosis);
// By the trials of each node alone, and of ever smaller parts.
void find_faulty_parts(const Situation& situation, Diagnosis& diagnosis);
void find_efa_failures(const Situation& situation, Diagnosis& diagnosis);
// For find_nccl_detours, with a trial that has passed.
void find_unused_efa(const Situation& situation, const CollectiveTrial& trial, Diagnosis& diagnosis);
// NCCL has passed, but not by the fastest way that the hardware has.
void find_nccl_detours(const Situation& situation, Diagnosis& diagnosis);
void find_untried_rdma_rails(const Situation& situation, Diagnosis& diagnosis);
void find_failed_gpu_trials(const Situation& situation, Diagnosis& diagnosis);
void find_unfit_gpu_code(const Situation& situation, Diagnosis& diagnosis);
void find_program_faults(const Situation& situation, Diagnosis& diagnosis);
void find_nvshmem_gaps(const Situation& situation, Diagnosis& diagnosis);
void advise_hpl(const Situation& situation, Diagnosis& diagnosis);
void find_mpi_mixups(const Situation& situation, Diagnosis& diagnosis);
void find_mpi_without_cuda(const Situation& situation, Diagnosis& diagnosis);
void find_small_shm(const Situation& situation, Diagnosis& diagnosis);
void find_differences(const Situation& situation, Diagnosis& diagnosis);
void find_npu_faults(const Situation& situation, Diagnosis& diagnosis);
void find_shortfall(const Situation& situation, Diagnosis& diagnosis);
void find_risen_counters(const Situation& situation, Diagnosis& diagnosis);
void find_missing_container_options(const Situation& situation, Diagnosis& diagnosis);
// True if it has found any. All that the network's rules would say then follows from that.
bool find_isolated_containers(const Situation& situation, Diagnosis& diagnosis);
void list_what_was_not_checked(const Situation& situation, Diagnosis& diagnosis);

// Gives each finding its fixes: the commands that repair it, or the advice of its cause's file.
void finish_findings(const Situation& situation, Diagnosis& diagnosis, const Repairs& repairs = {});

struct LaunchNeeds {
  bool gpus = false;
  bool mpi = false;
};
// For `run`, whose survey has looked for the program.
void find_launch_obstacles(const Situation& situation, const LaunchNeeds& needs, Diagnosis& diagnosis);

}  // namespace allclear
