#pragma once

#include <compare>

#include "model/facts.h"

// The experiments of a check. Each record holds what was asked and, once it has run, what was seen.
namespace allclear {

using NodeId = size_t;  // A place in Snapshot::nodes.
using NodeIds = std::vector<NodeId>;

struct Port {
  NodeId node = 0;
  std::string interface;
  auto operator<=>(const Port&) const = default;
  ALLCLEAR_FIELDS(node, interface)
};

// A datagram put on the wire of one port, for an address of another node.
struct Probe {
  Port from;
  Port to;
  IpAddress address;

  std::string arrived_on;     // The port of `to.node` that it came in by, if it did.
  std::string answered_by;    // The MAC that the sender's neighbour table holds for the address.
  bool answer_fresh = false;  // That entry was confirmed in the last seconds, and is no old memory.
  ALLCLEAR_FIELDS(from, to, address, arrived_on, answered_by, answer_fresh)
};

// A question to a node's kernel: by which port would a packet for that address leave? Nothing is sent.
struct RouteLookup {
  Port from;
  IpAddress source;
  IpAddress destination;

  std::string exit;  // From a socket that is bound to `source`. Empty if there is no route.
  std::optional<IpAddress> gateway;
  std::string unbound_exit;  // From one that leaves its source to the kernel.
  ALLCLEAR_FIELDS(from, source, destination, exit, gateway, unbound_exit)
};

struct Endpoint {
  Port port;
  IpAddress address;
  auto operator<=>(const Endpoint&) const = default;
  ALLCLEAR_FIELDS(port, address)
};

struct EndpointPair {
  Endpoint from;
  Endpoint to;
  ALLCLEAR_FIELDS(from, to)
};

// Each member of a rail opens a TCP connection to the members that lie so many places after it.
struct PairSweep {
  std::vector<Endpoint> members;
  std::vector<size_t> offsets;

  std::vector<EndpointPair> unconnected;
  ALLCLEAR_FIELDS(members, offsets, unconnected)
};

// In the order in which they run; probing.cpp says what each asks.
enum class ProbeGoal { next_node, same_subnet, leftovers, slow_answers, routes, all_pairs };
constexpr auto names_of(ProbeGoal) {
  return std::array{"next-node", "same-subnet", "leftovers", "slow-answers", "routes", "all-pairs"};
}

struct ProbeRound {
  ProbeGoal goal = ProbeGoal::next_node;
  double wait_seconds = 0;
  std::vector<Probe> probes;
  std::vector<RouteLookup> lookups;
  std::vector<PairSweep> sweeps;
  ALLCLEAR_FIELDS(goal, wait_seconds, probes, lookups, sweeps)
};

// What both ends saw of a connection that never came about.
struct FailedConnect {
  bool held_back = false;        // The sender's own kernel refused the packets.
  bool login_answers = false;    // ssh's port at the same address does.
  bool request_arrived = false;  // The receiver's TCP saw it, so it was the answer that was lost.
  std::string neighbour;         // The MAC that answers for the address.
  ALLCLEAR_FIELDS(held_back, login_answers, request_arrived, neighbour)
};

// Why a stream runs. Snapshots store the number.
enum class LinkPurpose {
  ring = 0,  // The first between its two ends.
  retrial = 1,
  pair = 2,  // Of --all-pairs.
  pair_again = 3,
  second_retrial = 4,
  gauge = 5  // A short look at the speed of a network whose role is in doubt.
};

// A TCP stream in one direction.
struct LinkTrial {
  Endpoint from;
  Endpoint to;
  bool pinned = false;  // Forced out of `from.port`. Otherwise routes choose, as they do for a library.
  double stream_seconds = 0;
  int packet_bytes = 0;  // If set, its packets are held to this size.
  int attempt = 0;       // A LinkPurpose.

  std::string error;
  int64_t bytes = 0;  // Counted and timed at the receiver.
  double seconds = 0;
  std::string left_by;     // The ports that the kernels chose, for the data
  std::string replied_by;  // and for the acknowledgements.
  bool stalled = false;    // It connected, and then nothing came.
  std::optional<FailedConnect> failed_connect;
  // How much of the time the CPU of an end held it back. Unmeasured counts as always.
  double busy_share = 1;
  std::string first_error;           // It failed so, and passed when repeated.
  bool timed_out = false;            // Nothing answered the connection, or the trial never ended.
  std::optional<IpAddress> seen_as;  // The sender's address at the receiver, if something had changed it.
  ALLCLEAR_FIELDS(from, to, pinned, stream_seconds, packet_bytes, attempt, error, bytes, seconds, left_by,
                  replied_by, stalled, failed_connect, busy_share, first_error, timed_out, seen_as)

  [[nodiscard]] LinkPurpose purpose() const { return static_cast<LinkPurpose>(attempt); }
  [[nodiscard]] bool passed() const { return error.empty(); }
  [[nodiscard]] double bits_per_second() const {
    return seconds > 0 ? static_cast<double>(bytes) * 8 / seconds : 0;
  }
};

inline LinkTrial stream_between(const Endpoint& from, const Endpoint& to, double seconds,
                                LinkPurpose purpose) {
  return {.from = from, .to = to, .stream_seconds = seconds, .attempt = static_cast<int>(purpose)};
}

struct RdmaEnd {
  NodeId node = 0;
  std::string device;
  int port = 1;
  std::optional<int> gid_index;  // None on InfiniBand.
  auto operator<=>(const RdmaEnd&) const = default;
  ALLCLEAR_FIELDS(node, device, port, gid_index)
};

// How far the writes over a queue pair got.
enum class RdmaStage { set_up, connect, small_write, large_write, done };
constexpr auto names_of(RdmaStage) {
  return std::array{"set-up", "connect", "small-write", "large-write", "done"};
}

// What a site may prescribe for all its RDMA traffic.
struct RdmaPath {
  int partition_index = 0;
  int service_level = 0;
  int traffic_class = 0;

  bool operator==(const RdmaPath&) const = default;
  ALLCLEAR_FIELDS(partition_index, service_level, traffic_class)
};

// RDMA writes in one direction, whose bytes the receiver verifies.
struct RdmaTrial {
  RdmaEnd from;
  RdmaEnd to;
  int64_t buffer_bytes = 0;
  double stream_seconds = 0;
  int path_mtu = 0;  // 0: the largest that both ports have.
  int attempt = 0;
  RdmaPath path;

  RdmaStage stage = RdmaStage::set_up;
  std::string error;
  std::optional<NodeId> failed_on;  // Where a call failed, as opposed to a write.
  bool arrived = false;             // The small write did, even if its acknowledgement was lost.
  int used_mtu = 0;
  int64_t bytes = 0;
  double seconds = 0;
  int64_t wrong = 0;
  std::string first_error;  // As for a stream.
  ALLCLEAR_FIELDS(from, to, buffer_bytes, stream_seconds, path_mtu, attempt, path, stage, error, failed_on,
                  arrived, used_mtu, bytes, seconds, wrong, first_error)

  [[nodiscard]] bool passed() const { return error.empty() && wrong == 0; }
  [[nodiscard]] bool timed_out() const { return error.find("timed out") != std::string::npos; }
  [[nodiscard]] double bits_per_second() const {
    return seconds > 0 ? static_cast<double>(bytes) * 8 / seconds : 0;
  }
};

enum class DeviceTest {
  gpus,     // Take each GPU, and copy verified data from each to the next.
  npu_ping  // From each NPU's own port.
};
constexpr auto names_of(DeviceTest) { return std::array{"gpus", "npu-ping"}; }

struct NpuPing {
  int from = 0;
  IpAddress to;
  std::optional<bool> answered;
  ALLCLEAR_FIELDS(from, to, answered)
};

// An experiment with one node's accelerators.
struct DeviceTrial {
  NodeId node = 0;
  DeviceTest test = DeviceTest::gpus;
  std::vector<NpuPing> pings;

  std::string error;
  Strings peer_faults;  // Direct copies that hung or changed data that a copy through the host had kept.
  std::string runtime;  // HIP's library; empty for CUDA.
  int gpus = 0;
  ALLCLEAR_FIELDS(node, test, pings, error, peer_faults, runtime, gpus)
};

enum class Engine { nccl, mpi, gloo, hccl, nvshmem };
constexpr auto names_of(Engine) { return std::array{"nccl", "mpi", "gloo", "hccl", "nvshmem"}; }
// In the order in which they are tried and shown.
inline constexpr std::array kEngines = {Engine::nccl, Engine::hccl, Engine::mpi, Engine::nvshmem,
                                        Engine::gloo};

enum class Network { fabric, management, local };
constexpr auto names_of(Network) { return std::array{"fabric", "management", "local"}; }

struct Traffic {
  std::string device;
  int64_t bytes = 0;
  ALLCLEAR_FIELDS(device, bytes)
};

struct SizeTiming {
  int64_t bytes = 0;
  double seconds = 0;
  ALLCLEAR_FIELDS(bytes, seconds)
};

// A rank's GPU by itself, while it copies within its own memory.
struct GpuLoad {
  double copy_seconds = 0;       // Of the fastest copy of the rank's buffer.
  std::optional<int> clock_mhz;  // The highest that was seen.
  std::optional<int> max_clock_mhz;
  std::optional<int> lanes;  // Of PCIe, which an idle GPU may narrow.
  ALLCLEAR_FIELDS(copy_seconds, clock_mhz, max_clock_mhz, lanes)
};

struct RankReport {
  int64_t bytes = 0;
  int iterations = 0;  // All of them, timed or not, as the traffic below counts them.
  double seconds = 0;  // Of one.
  int64_t wrong = 0;
  std::vector<Traffic> tcp_sent;        // By this rank's own sockets, for each interface.
  std::vector<Traffic> rdma_sent;       // By the whole node, for each device that has counters.
  std::optional<bool> claims_cuda;      // What an MPI says of itself.
  std::vector<Traffic> risen_counters;  // Of errors and flaps, as "PORT COUNTER".
  std::vector<SizeTiming> smaller_sizes;
  std::optional<GpuLoad> load;
  ALLCLEAR_FIELDS(bytes, iterations, seconds, wrong, tcp_sent, rdma_sent, claims_cuda, risen_counters,
                  smaller_sizes, load)
};

// What aws-ofi-nccl, NCCL's plug-in for libfabric, has logged.
struct OfiPlugin {
  std::string provider;  // efa, tcp...
  std::optional<int> nics;
  std::string warning;  // Its first.
  ALLCLEAR_FIELDS(provider, nics, warning)
};

// A rank with neither a report nor an error was ended by us, and is a bystander or a hang.
struct RankResult {
  NodeId node = 0;
  std::optional<RankReport> report;
  std::string error;
  bool library_failed_to_load = false;
  Strings paths;                  // What NCCL logged that it used: NET/IB, NET/Socket, P2P, SHM.
  Strings output;                 // The last lines, of a trial that failed.
  std::optional<bool> gpudirect;  // Whether NCCL marked any of its RDMA channels so. None if it had none.
  std::optional<OfiPlugin> plugin;
  ALLCLEAR_FIELDS(node, report, error, library_failed_to_load, paths, output, gpudirect, plugin)
};

// One local address for each peer, by NodeId; a single one serves them all.
struct Lane {
  std::vector<IpAddress> toward;
  ALLCLEAR_FIELDS(toward)
};

struct Participant {
  NodeId node = 0;
  int ranks = 1;
  std::vector<Variable> changes;
  IpAddress launch_address;  // What mpirun calls this node.
  std::vector<Lane> lanes;   // For Gloo: the buffer is split among them.
  std::vector<size_t> gpus;  // One for each rank. If empty, the ranks take them in order.
  ALLCLEAR_FIELDS(node, ranks, changes, launch_address, lanes, gpus)
};

// What replaces the plan, after that has failed.
enum class Fallback { none, one_rail, own_settings, defaults };
constexpr auto names_of(Fallback) { return std::array{"none", "one-rail", "own-settings", "defaults"}; }

// Why a collective didn't finish, as far as that is known without the library's own words.
enum class CollectiveFailure { other, timed_out, device };
constexpr auto names_of(CollectiveFailure) { return std::array{"other", "timed-out", "device"}; }

// Which ranks form a group: all; those of each node, all nodes at once; or a part, in search of a fault.
enum class Extent { whole, each_node, part };
constexpr auto names_of(Extent) { return std::array{"whole", "each-node", "part"}; }

// An all-reduce. NVSHMEM, and MPI with device buffers, pass a buffer on to the next rank instead.
struct CollectiveTrial {
  Engine engine = Engine::gloo;
  bool planned = true;          // With our settings. Otherwise with the user's own, to see them fail.
  bool device_buffers = false;  // For MPI.
  bool swept = false;           // It only opened a sweep of `bench`.
  std::string cure;             // NAME=value, if this repeats a failed trial with that setting.
  int64_t bytes = 0;
  double limit_seconds = 0;
  std::vector<Participant> participants;

  std::vector<RankResult> ranks;
  std::string error;  // Empty if every rank reported.
  Strings launcher_output;
  double wall_seconds = 0;
  Fallback fallback = Fallback::none;
  std::optional<CollectiveFailure> failure;  // Goes with `error`.
  Extent extent = Extent::whole;
  ALLCLEAR_FIELDS(engine, planned, device_buffers, swept, cure, bytes, limit_seconds, participants, ranks,
                  error, launcher_output, wall_seconds, fallback, failure, extent)

  [[nodiscard]] bool finished() const { return error.empty(); }
  [[nodiscard]] bool is_ring() const { return !swept && (device_buffers || engine == Engine::nvshmem); }
  [[nodiscard]] bool on_gpus() const {
    return device_buffers || engine == Engine::nccl || engine == Engine::nvshmem;
  }
  // The wrong elements that all ranks counted.
  [[nodiscard]] int64_t wrong() const;
  [[nodiscard]] bool passed() const { return finished() && wrong() == 0; }
};

}  // namespace allclear
