#pragma once

#include "repair/repairs.h"
#include "rules/situation.h"

// A rule touches no file, clock or network. It adds to the diagnosis, and may look at what earlier rules
// found, so that a cause hides its symptoms. assessment.cpp has their order.
namespace allclear {

// The size of a container's /dev/shm unless it is given another, in Kubernetes too.
inline constexpr int64_t kDockersShm = int64_t{64} << 20;

// Logins and names.
void find_unreached_nodes(const Situation& situation, Diagnosis& diagnosis);
void find_misleading_aliases(const Situation& situation, Diagnosis& diagnosis);
void find_bad_host_names(const Situation& situation, Diagnosis& diagnosis);

// Ports, addresses and routes.
void find_unmet_fabric_choice(const Situation& situation, Diagnosis& diagnosis);
void find_address_faults(const Situation& situation, Diagnosis& diagnosis);
// A port's first address is not the one of its rail.
void find_shadowed_addresses(const Situation& situation, Diagnosis& diagnosis);
// Another machine answers for a node's address.
void find_strangers(const Situation& situation, Diagnosis& diagnosis);
void find_ambiguous_subnets(const Situation& situation, Diagnosis& diagnosis);
// Ports that were meant for the fabric, and have no link or hear nobody.
void find_detached_ports(const Situation& situation, Diagnosis& diagnosis);
// Live ports that the job doesn't use, and that no other rule has accounted for.
void find_idle_ports(const Situation& situation, Diagnosis& diagnosis);
void find_missing_routes(const Situation& situation, Diagnosis& diagnosis);
void find_routed_rail_faults(const Situation& situation, Diagnosis& diagnosis);
// Only sockets that are bound to their address are routed over the fabric.
void find_source_only_rails(const Situation& situation, Diagnosis& diagnosis);

// Streams that failed or were slow.
void find_firewalls(const Situation& situation, Diagnosis& diagnosis);
void find_mtu_faults(const Situation& situation, Diagnosis& diagnosis);
// Those that no earlier rule explains.
void find_failed_links(const Situation& situation, Diagnosis& diagnosis);
// The same for those of --all-pairs, which have no part in a rail's state.
void find_failed_pairs(const Situation& situation, Diagnosis& diagnosis);
// Makes an error of the finding about a pair that can't connect, although both talk to other nodes.
void escalate_cut_pairs(const Situation& situation, Diagnosis& diagnosis);
// Trials that failed by silence, and passed when repeated.
void find_passing_silences(const Situation& situation, Diagnosis& diagnosis);
void find_slow_links(const Situation& situation, Diagnosis& diagnosis);
void find_risen_counters(const Situation& situation, Diagnosis& diagnosis);

// RDMA and EFA.
void find_rdma_device_faults(const Situation& situation, Diagnosis& diagnosis);
// A node has fewer active ports than the others of its kind.
void find_missing_cards(const Situation& situation, Diagnosis& diagnosis);
void find_rdma_link_faults(const Situation& situation, Diagnosis& diagnosis);
void find_untried_rdma_rails(const Situation& situation, Diagnosis& diagnosis);
void find_efa_failures(const Situation& situation, Diagnosis& diagnosis);
// For find_nccl_detours, with a trial that has passed.
void find_unused_efa(const Situation& situation, const CollectiveTrial& trial, Diagnosis& diagnosis);

// GPUs, NPUs and their slots.
void find_absent_gpus(const Situation& situation, Diagnosis& diagnosis);
void find_gpu_faults(const Situation& situation, Diagnosis& diagnosis);
void find_missing_nvlinks(const Situation& situation, Diagnosis& diagnosis);
void find_split_nvlink_domains(const Situation& situation, Diagnosis& diagnosis);
// By each GPU's own clock and copies.
void find_slow_gpus(const Situation& situation, Diagnosis& diagnosis);
void find_failed_gpu_trials(const Situation& situation, Diagnosis& diagnosis);
void find_npu_faults(const Situation& situation, Diagnosis& diagnosis);
void find_narrow_pcie(const Situation& situation, Diagnosis& diagnosis);

// Hosts and containers.
void find_leftovers(const Situation& situation, Diagnosis& diagnosis);
void find_full_disks(const Situation& situation, Diagnosis& diagnosis);
void find_small_shm(const Situation& situation, Diagnosis& diagnosis);
// Versions, devices and settings in which a node is unlike the others.
void find_differences(const Situation& situation, Diagnosis& diagnosis);
void find_missing_container_options(const Situation& situation, Diagnosis& diagnosis);
// True if it has found any. All that the network's rules would say then follows from that.
bool find_isolated_containers(const Situation& situation, Diagnosis& diagnosis);

// Libraries, and the program of --program. A gap is a node on which the library can't run.
void find_nccl_gaps(const Situation& situation, Diagnosis& diagnosis);
void find_nvshmem_gaps(const Situation& situation, Diagnosis& diagnosis);
void find_mpi_gaps(const Situation& situation, Diagnosis& diagnosis);
// The launcher, the compiler wrapper and the program belong to different MPIs.
void find_mpi_mixups(const Situation& situation, Diagnosis& diagnosis);
void find_mpi_without_cuda(const Situation& situation, Diagnosis& diagnosis);
void find_program_faults(const Situation& situation, Diagnosis& diagnosis);
void find_unfit_gpu_code(const Situation& situation, Diagnosis& diagnosis);
// If the program is HPL, puts its own remedies first among the fixes.
void advise_hpl(const Situation& situation, Diagnosis& diagnosis);

// The user's settings, and the libraries' defaults.
void find_bad_settings(const Situation& situation, Diagnosis& diagnosis);
void find_interface_faults(const Situation& situation, Diagnosis& diagnosis);
void find_settings_against_rdma(const Situation& situation, Diagnosis& diagnosis);
void find_unforwarded_settings(const Situation& situation, Diagnosis& diagnosis);

// Collectives.
void find_failed_collectives(const Situation& situation, Diagnosis& diagnosis);
// NCCL has passed, but not by the fastest way that the hardware has.
void find_nccl_detours(const Situation& situation, Diagnosis& diagnosis);
// By the trials of each node alone, and of ever smaller parts.
void find_faulty_parts(const Situation& situation, Diagnosis& diagnosis);
// The deciding engine is far below what the hardware allows.
void find_shortfall(const Situation& situation, Diagnosis& diagnosis);

// These add to `not_checked`; the first calls the second.
void list_what_was_not_checked(const Situation& situation, Diagnosis& diagnosis);
void list_slow_networks(const Situation& situation, Diagnosis& diagnosis);

// Gives each finding its fixes: the commands that repair it, or the advice of its cause's file.
void finish_findings(const Situation& situation, Diagnosis& diagnosis, const Repairs& repairs = {});

struct LaunchNeeds {
  bool gpus = false;
  bool mpi = false;
};
// For `run`, whose survey has looked for the program.
void find_launch_obstacles(const Situation& situation, const LaunchNeeds& needs, Diagnosis& diagnosis);

}  // namespace allclear
