#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ip_address.h"
#include "model/accelerators.h"
#include "model/administration.h"
#include "model/codec.h"
#include "model/names.h"
#include "model/processes.h"
#include "model/settings.h"

// What the survey of one node records. Unknown is absent, never zero.
namespace allclear {

struct NotChecked {
  std::string what;
  std::string why;
  ALLCLEAR_FIELDS(what, why)
};

enum class Medium { ethernet, infiniband, wireless, loopback, tunnel };
constexpr auto names_of(Medium) {
  return std::array{"ethernet", "infiniband", "wireless", "loopback", "tunnel"};
}

struct Interface {
  std::string name;
  int index = 0;
  Medium medium = Medium::ethernet;
  std::string kind;    // Of a software device: veth, bridge, bond, vlan... Empty for hardware.
  std::string master;  // The bond or bridge that it belongs to.
  std::string mac;
  bool up = false;
  bool carrier = false;
  int mtu = 0;
  std::optional<int> speed_mbps;  // As claimed; a virtual device makes it up.
  std::vector<Cidr> addresses;    // Primary first.
  std::optional<PciDevice> pci;
  std::optional<int> max_mtu;
  Strings address_options;  // For each address, the further words that `ip address add` needs to restore it.
  std::optional<bool> forwards;
  std::optional<bool> strict_reverse_path;
  std::string lower;  // The port that a VLAN, macvlan or ipvlan rides on.
  std::optional<int> arp_ignore;
  std::optional<int> arp_announce;
  ALLCLEAR_FIELDS(name, index, medium, kind, master, mac, up, carrier, mtu, speed_mbps, addresses, pci,
                  max_mtu, address_options, forwards, strict_reverse_path, lower, arp_ignore, arp_announce)

  [[nodiscard]] bool live() const { return up && carrier; }
  [[nodiscard]] std::optional<Cidr> ipv4() const;
  [[nodiscard]] std::optional<IpAddress> ipv6_link_local() const;
  // Those that a library can hand to its peers: all but IPv6 link-local.
  [[nodiscard]] std::vector<Cidr> job_addresses() const;
  // The speed, where it is that of real hardware.
  [[nodiscard]] std::optional<int> line_rate_mbps() const;
};

inline constexpr int64_t kMainTable = 254;

// An entry of a routing table, one for each next hop, in the kernel's order.
struct Route {
  Cidr destination;
  std::optional<IpAddress> gateway;
  std::string interface;
  int64_t metric = 0;
  int64_t table = kMainTable;
  ALLCLEAR_FIELDS(destination, gateway, interface, metric, table)
};

// An `ip rule` that picks a table by the source address or the outgoing port, and by nothing else.
struct RoutingRule {
  int64_t priority = 0;
  std::optional<Cidr> from;
  std::string interface;
  int64_t table = 0;
  ALLCLEAR_FIELDS(priority, from, interface, table)
};

struct Gid {
  int index = 0;
  IpAddress address;
  std::string type;  // "RoCE v2", "IB/RoCE v1"
  std::string interface;
  ALLCLEAR_FIELDS(index, address, type, interface)
};

struct RdmaPort {
  std::string device;
  int port = 1;
  std::string state;       // ACTIVE, DOWN, INIT...
  std::string link_layer;  // Ethernet, InfiniBand
  std::optional<double> rate_gbps;
  std::string firmware;
  Strings interfaces;
  std::vector<Gid> gids;
  std::optional<PciDevice> pci;
  ALLCLEAR_FIELDS(device, port, state, link_layer, rate_gbps, firmware, interfaces, gids, pci)

  [[nodiscard]] bool active() const { return state == "ACTIVE"; }
};

// What libibverbs makes of the devices that the kernel has.
struct Verbs {
  std::string error;  // Why it can't be loaded, or lists nothing.
  Strings opened;
  Strings failures;           // Of the devices that it lists and can't open.
  std::string pinning_error;  // Of registering more memory than the limit, after a page has worked.
  bool pins_at_hard_limit = false;
  ALLCLEAR_FIELDS(error, opened, failures, pinning_error, pins_at_hard_limit)
};

// One copy of a library. Of several with one name, a job loads the first.
struct Library {
  std::string name;  // nccl, ucx, ibverbs...
  std::string path;
  std::string version;
  std::string origin;  // program, LD_LIBRARY_PATH, virtualenv, conda, python, system, unlisted
  std::string error;   // Why it doesn't load.
  std::vector<GpuCode> code;
  ALLCLEAR_FIELDS(name, path, version, origin, error, code)
};

enum class MpiFlavour { open_mpi, mpich };
constexpr auto names_of(MpiFlavour) { return std::array{"openmpi", "mpich"}; }

// The launcher that the job's PATH finds, with the library that belongs to it.
struct Mpi {
  MpiFlavour flavour = MpiFlavour::open_mpi;
  std::string launcher;
  std::string library;
  std::string version;
  std::string device;   // MPICH's: ch4:ucx, ch4:ofi, ch3:nemesis.
  std::string error;    // Why it can't be used.
  std::string wrapper;  // The mpicc on PATH, if the launcher is the one on PATH too.
  std::optional<MpiFlavour> wrapper_flavour;
  std::string unfit_launcher;  // The one on PATH, if it was passed over because the program needs this one.
  Strings cuda_builds;         // The prefixes of other installations that were built with CUDA.
  std::string product;         // Of a descendant of MPICH that has its own name: Intel MPI, MVAPICH.
  ALLCLEAR_FIELDS(flavour, launcher, library, version, device, error, wrapper, wrapper_flavour,
                  unfit_launcher, cuda_builds, product)

  [[nodiscard]] std::string title() const;  // "Open MPI 4.1.4"
  [[nodiscard]] int major_version() const;
  // Whether the two can run one job.
  [[nodiscard]] bool is_same_kind(const Mpi& other) const;
};

// A file of a program that holds code for GPUs.
struct CodeFile {
  std::string path;
  std::vector<GpuCode> code;
  ALLCLEAR_FIELDS(path, code)
};

// A program as it would start on this node.
struct Program {
  std::string directory;  // Empty if the node lacks the one that was asked for.
  std::string path;
  std::string error;  // Why it can't start, libraries aside.
  Strings missing_libraries;
  std::string mpi_library;
  int free_port = 0;       // For its rendezvous.
  std::string executable;  // What a wrapper script starts, or the interpreter of a Python program.
  bool wrapped = false;
  std::string library_path;  // LD_LIBRARY_PATH, if a wrapper script changes it.
  std::string python_prefix;
  Strings libraries;  // The paths of all that it loads.
  std::vector<CodeFile> code_files;
  bool has_old_nvshmem = false;  // Linked in: a version that can't do without virtual memory management.
  std::string fingerprint;       // Of the content of `path`; empty if unknown.
  ALLCLEAR_FIELDS(directory, path, error, missing_libraries, mpi_library, free_port, executable, wrapped,
                  library_path, python_prefix, libraries, code_files, has_old_nvshmem, fingerprint)

  // The path of the one whose file name starts so, or "".
  [[nodiscard]] std::string library(std::string_view start) const;
};

struct NameLookup {
  std::string name;
  std::vector<IpAddress> addresses;
  std::string error;  // With neither addresses nor an error, there is no such name.
  ALLCLEAR_FIELDS(name, addresses, error)
};

// A port that a job would listen on, and that can't be bound.
struct TakenPort {
  int port = 0;
  std::string variable;  // The one that names it. Empty for a library's default.
  ALLCLEAR_FIELDS(port, variable)
};

struct System {
  std::string os;
  std::string kernel;
  std::string architecture;
  std::string user;
  std::optional<int> cpus;
  std::optional<int64_t> memory_available;
  std::optional<int64_t> shm_bytes;
  std::optional<int64_t> shm_free;
  std::optional<int64_t> locked_memory_limit;  // The limits are -1 for unlimited.
  std::optional<int64_t> open_files_limit;
  std::optional<int64_t> stack_limit;
  std::string home;
  bool own_pid_namespace = false;   // As in a container, from which the host's processes can't be seen.
  std::optional<int64_t> tmp_free;  // Bytes in /tmp; 0 too if it has no inode left.
  ALLCLEAR_FIELDS(os, kernel, architecture, user, cpus, memory_available, shm_bytes, shm_free,
                  locked_memory_limit, open_files_limit, stack_limit, home, own_pid_namespace, tmp_free)
};

// Two names with the same boot id and network namespace are one node.
struct Identity {
  std::string host_name;
  std::string boot_id;
  std::string network_namespace;
  std::optional<IpAddress> login_address;   // Where ssh came in; none for the controller's own machine.
  std::optional<IpAddress> client_address;  // Where it came from.
  int login_port = 22;
  ALLCLEAR_FIELDS(host_name, boot_id, network_namespace, login_address, client_address, login_port)
};

// What a shell sees of the things that a container may be started without.
struct View {
  std::string network_namespace;
  int gpus = 0;
  int rdma_devices = 0;
  int npus = 0;
  std::optional<int64_t> shm_bytes;
  bool jetson = false;
  ALLCLEAR_FIELDS(network_namespace, gpus, rdma_devices, npus, shm_bytes, jetson)
};

struct Containment {
  View outside;
  View inside;
  std::string engine;  // docker or podman; empty if it is neither, or unknown.
  ALLCLEAR_FIELDS(outside, inside, engine)
};

struct Facts {
  Identity identity;
  System system;
  std::vector<Interface> interfaces;
  std::vector<Route> routes;  // Of the main table.
  std::vector<RdmaPort> rdma;
  GpuSurvey gpus;
  std::vector<Library> libraries;
  std::optional<Mpi> mpi;
  std::vector<Setting> settings;  // The value in force of each.
  std::vector<NameLookup> names;
  std::optional<Program> program;
  std::optional<ProcessSurvey> processes;
  std::vector<NotChecked> not_checked;
  std::optional<Verbs> verbs;  // Only where the kernel has RDMA devices.
  std::optional<NpuSurvey> npus;
  std::vector<TakenPort> taken_ports;
  Administration administration;
  std::optional<Containment> containment;  // Where allclear itself went into a container.
  std::vector<Route> policy_routes;        // Of the other tables.
  std::vector<RoutingRule> routing_rules;
  // All the machine's GPUs, also those that a job may not see. It needs no driver call, so a launch has it
  // too.
  std::vector<PciDevice> gpu_places;

  ALLCLEAR_FIELDS(identity, system, interfaces, routes, rdma, gpus, libraries, mpi, settings, names, program,
                  processes, not_checked, verbs, npus, taken_ports, administration, containment,
                  policy_routes, routing_rules, gpu_places)

  // Each is null if there is none.
  [[nodiscard]] const Interface* interface(std::string_view name) const;
  [[nodiscard]] const Interface* interface_with(const IpAddress& address) const;
  [[nodiscard]] const Route* route_to(const IpAddress& address) const;
  [[nodiscard]] const RdmaPort* active_rdma_on(std::string_view interface) const;
  [[nodiscard]] const Library* library(std::string_view name) const;
  [[nodiscard]] const Library* nccl() const;  // On AMD's GPUs, that is RCCL.
  [[nodiscard]] const Setting* setting(std::string_view name) const;
  [[nodiscard]] const NameLookup* lookup(std::string_view name) const;

  // "" if it isn't set.
  [[nodiscard]] std::string value_of(std::string_view name) const;
  // The GPUs or NPUs that a job would see.
  [[nodiscard]] int accelerators() const;
  [[nodiscard]] bool has_amd_gpus() const { return gpus.vendor == GpuVendor::amd; }
  // A DGX Spark, or another maker's machine with its chip.
  [[nodiscard]] bool is_spark() const;
};

}  // namespace allclear
