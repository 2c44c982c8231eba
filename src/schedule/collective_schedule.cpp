#include "schedule/collective_schedule.h"

#include "base/lists.h"
#include "base/units.h"
#include "libraries/ceiling.h"
#include "libraries/doubts.h"
#include "libraries/engines.h"
#include "libraries/measurement.h"
#include "libraries/plan.h"
#include "libraries/profiles.h"
#include "schedule/bisection.h"
#include "schedule/fallbacks.h"
#include "topology/rdma_cards.h"

namespace allclear {
namespace {

constexpr int64_t kShareOfFreeMemory = 16;  // A rank holds three buffers, and the library has its own.
constexpr double kLongestIterationSeconds = 8;
// Should NCCL fall back from RDMA to sockets. Too few bytes would leave its usual way unjudged.
constexpr double kLongestFallbackSeconds = 40;
constexpr double kTakeDeviceSeconds = 12;
constexpr size_t kMaxAttempts = 3;
constexpr int64_t kMaxBytesOverManagement = 4 * kMiB;

bool uses_accelerators(Engine engine) { return profile_of(engine).hardware != Hardware::host; }

int ranks_on(const Facts& facts, const Fabric& fabric, Engine engine) {
  const Hardware hardware = profile_of(engine).hardware;
  if (hardware == Hardware::npu) return facts.npus->visible;
  if (hardware == Hardware::gpu) return static_cast<int>(facts.gpus.devices.size());
  return fabric.layout == Layout::single ? 2 : 1;
}

// Large enough to fill the wire, unless memory is short or the slowest link would take too long.
int64_t choose_bytes(const Snapshot& snapshot, const Fabric& fabric, Engine engine) {
  int64_t most = profile_of(engine).ample_bytes(snapshot.facts(fabric.nodes.at(0)));
  int64_t bytes = most;
  for (const NodeId node : fabric.nodes) {
    const Facts& facts = snapshot.facts(node);
    const int64_t share = kShareOfFreeMemory * ranks_on(facts, fabric, engine);
    if (facts.system.memory_available) most = std::min(most, *facts.system.memory_available / share);
    for (const Gpu& gpu : facts.gpus.devices) {
      if (uses_accelerators(engine) && gpu.free_bytes)
        most = std::min(most, *gpu.free_bytes / kShareOfFreeMemory);
    }
  }
  const auto has_efa = [&](NodeId node) { return !active_efa_ports(snapshot.facts(node)).empty(); };
  const bool bypasses_sockets = engine == Engine::nccl && (fabric.uses_rdma() || all(fabric.nodes, has_efa));
  const double longest_seconds = bypasses_sockets ? kLongestFallbackSeconds : kLongestIterationSeconds;
  for (const Rail& rail : fabric.chosen) {
    for (const LinkTrial* link : rail.streams) {
      // In an all-reduce, each node sends its buffer nearly twice.
      const double fits = link->bits_per_second() / 8 * longest_seconds / 2;
      if (link->stream_seconds > 0 && fits < static_cast<double>(most)) most = static_cast<int64_t>(fits);
    }
  }
  // Its speed is unknown, and other people use it.
  if (network_for(snapshot, fabric, engine) == Network::management)
    most = std::min(most, kMaxBytesOverManagement);
  while (bytes > most && bytes > kSmallestTrialBytes) bytes /= 2;
  return bytes;
}

// On one machine there is no plan, but a setting meant for the cluster must not spoil the trial.
std::vector<Variable> keep_to_this_machine() {
  std::vector<Variable> changes = {{"NCCL_SOCKET_IFNAME", "=lo"},
                                   {"NCCL_IB_DISABLE", "1"},
                                   {"NCCL_NET", "Socket"},
                                   {"NVSHMEM_REMOTE_TRANSPORT", "none"},
                                   {"NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME", "=lo"}};
  for (const char* name :
       {"NCCL_COMM_ID", "OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_oob_tcp_if_include", "UCX_NET_DEVICES"}) {
    changes.push_back({name, std::nullopt});
  }
  return changes;
}

std::optional<CollectiveTrial> next_planned(const Snapshot& snapshot, const Fabric& fabric) {
  const auto done = [&](Engine engine) { return find_collective(snapshot, fabric, engine, true); };
  const Engine deciding = deciding_engine(snapshot, fabric);
  std::vector<Engine> engines = {deciding};
  append(engines, {kEngines.begin(), kEngines.end()});
  for (const Engine engine : engines) {
    if (!network_for(snapshot, fabric, engine) || done(engine) != nullptr) continue;
    const bool keeps_to_fabric =
        uses_accelerators(engine) || keeps_to_the_best_network(snapshot, fabric, engine);
    // Gloo is our own. Beside another engine, it only shows whether a failure is the library's or the
    // network's.
    const bool needed = engine == Engine::gloo
                            ? done(deciding) != nullptr && !done(deciding)->passed()
                            : engine != Engine::nvshmem || is_nvshmem_worth_trying(snapshot, fabric);
    if (engine == deciding || (keeps_to_fabric && needed)) return planned_trial(snapshot, fabric, engine);
  }
  return std::nullopt;
}

// One pause of a node makes any figure look bad, so a shortfall must show every time.
std::optional<CollectiveTrial> next_repeat(const Snapshot& snapshot, const Fabric& fabric) {
  const Engine engine = deciding_engine(snapshot, fabric);
  const CollectiveTrial* best = find_collective(snapshot, fabric, engine, true);
  if (best == nullptr || !best->passed() ||
      attempts_at(snapshot, fabric, engine, true).size() >= kMaxAttempts)
    return std::nullopt;
  const Measurement measured = measure(snapshot, fabric, *best);
  if (!find_ceiling(snapshot, fabric, measured).is_missed_by(measured)) return std::nullopt;
  if (has_slow_link(snapshot, fabric)) return std::nullopt;
  return planned_trial(snapshot, fabric, engine);
}

// Each NPU pings the one with its number on the next node.
std::vector<NpuPing> pings_between(const Facts& from, const Facts& to) {
  std::vector<NpuPing> pings;
  for (const Npu& chip : from.npus->chips) {
    const Npu* peer = first(to.npus->chips, [&](const Npu& each) { return each.id == chip.id; });
    if (chip.address && peer != nullptr && peer->address) pings.push_back({chip.id, *peer->address});
  }
  return pings;
}

// A collective that has passed has tried the devices already.
std::vector<DeviceTrial> next_device_trials(const Snapshot& snapshot, const Fabric& fabric) {
  const CollectiveTrial* nccl = find_collective(snapshot, fabric, Engine::nccl, true);
  const CollectiveTrial* hccl = find_collective(snapshot, fabric, Engine::hccl, true);
  const bool gpus_tried = nccl != nullptr && nccl->passed();
  const bool npus_failed = hccl != nullptr && !hccl->passed() && fabric.nodes.size() > 1 &&
                           is_installed(snapshot, fabric, Engine::hccl);
  std::vector<DeviceTrial> trials;
  for (size_t i = 0; i < fabric.nodes.size(); ++i) {
    const NodeId node = fabric.nodes[i];
    const GpuSurvey& gpus = snapshot.facts(node).gpus;
    if (!gpus_tried && may_use_gpus(snapshot, node))
      trials.push_back(
          {.node = node, .runtime = gpus.runtime, .gpus = static_cast<int>(gpus.devices.size())});
    if (npus_failed) {
      trials.push_back(
          {node, DeviceTest::npu_ping,
           pings_between(snapshot.facts(node), snapshot.facts(fabric.nodes[(i + 1) % fabric.nodes.size()]))});
    }
  }
  std::erase_if(trials, [&](const DeviceTrial& trial) {
    return find_device_trial(snapshot, trial.node, trial.test) != nullptr;
  });
  return trials;
}

// A setting is offered as a cure only after a retry with it has worked.
std::optional<CollectiveTrial> next_variant(const Snapshot& snapshot, const Fabric& fabric, Engine engine) {
  const CollectiveTrial* planned = find_collective(snapshot, fabric, engine, true);
  if (planned == nullptr || find_variant(snapshot, fabric, engine) != nullptr) return std::nullopt;
  const auto cured_by = [&](const std::string& cure) {
    const Variable change{cure.substr(0, cure.find('=')), std::string(after(cure, "="))};
    CollectiveTrial trial{.engine = engine,
                          .cure = cure,
                          .bytes = planned->bytes,
                          .limit_seconds = planned->limit_seconds,
                          .participants = planned->participants};
    for (Participant& participant : trial.participants) participant.changes.push_back(change);
    return trial;
  };
  const bool peers_fail =
      any(snapshot.device_trials, [](const DeviceTrial& trial) { return !trial.peer_faults.empty(); });
  if (engine == Engine::nccl && !planned->passed() && peers_fail) return cured_by("NCCL_P2P_DISABLE=1");
  // No write of ours can try EFA, and a security group may let only TCP through.
  const bool took_efa = any(
      planned->ranks, [](const RankResult& rank) { return rank.plugin && rank.plugin->provider == "efa"; });
  if (!planned->finished() && took_efa && fabric.nodes.size() > 1) return cured_by(kOverSockets);
  const bool lacks_vmm = any(fabric.nodes, [&](NodeId node) {
    return any(snapshot.facts(node).gpus.devices, [](const Gpu& gpu) { return gpu.virtual_memory == false; });
  });
  if (engine == Engine::nvshmem && !planned->passed() && lacks_vmm)
    return cured_by("NVSHMEM_DISABLE_CUDA_VMM=1");
  const bool gpus_work = all(fabric.nodes, [&](NodeId node) {
    const DeviceTrial* trial = find_device_trial(snapshot, node, DeviceTest::gpus);
    if (snapshot.facts(node).has_amd_gpus()) return false;  // Device buffers for MPI are CUDA's.
    return may_use_gpus(snapshot, node) && (trial == nullptr || trial->error.empty());
  });
  if (engine != Engine::mpi || !planned->passed() || !gpus_work) return std::nullopt;
  CollectiveTrial trial{.engine = engine,
                        .device_buffers = true,
                        .bytes = kSmallestTrialBytes,
                        .limit_seconds = 2 * planned->wall_seconds + kTakeDeviceSeconds,
                        .participants = planned->participants};
  // A crash is a usual outcome, after which Open MPI would give the other ranks seconds to end.
  for (Participant& participant : trial.participants)
    participant.changes.push_back({"OMPI_MCA_odls_base_sigkill_timeout", "0"});
  return trial;
}

}  // namespace

CollectiveTrial planned_trial(const Snapshot& snapshot, const Fabric& fabric, Engine engine) {
  const Plan plan = make_plan(snapshot, fabric);
  CollectiveTrial trial{
      .engine = engine,
      .bytes = choose_bytes(snapshot, fabric, engine),
      .limit_seconds = profile_of(engine).limit_seconds + static_cast<double>(fabric.nodes.size())};
  for (const NodeId node : fabric.nodes) {
    trial.participants.push_back(
        {.node = node,
         .ranks = ranks_on(snapshot.facts(node), fabric, engine),
         .changes = fabric.layout == Layout::single ? keep_to_this_machine() : plan.at(node).changes(),
         .launch_address = plan.at(node).address,
         .lanes = engine == Engine::gloo ? plan_lanes(snapshot, fabric, node) : std::vector<Lane>{}});
  }
  if (engine == Engine::nvshmem) {
    // It needs the same number on every node.
    const auto counts = mapped(trial.participants, [](const Participant& each) { return each.ranks; });
    for (Participant& participant : trial.participants)
      participant.ranks = *std::min_element(counts.begin(), counts.end());
  }
  return trial;
}

std::optional<Step> next_engine_step(const Snapshot& snapshot, const Fabric& fabric) {
  if (auto trial = next_planned(snapshot, fabric)) return std::move(*trial);
  if (auto trial = next_repeat(snapshot, fabric)) return std::move(*trial);
  if (auto trials = next_device_trials(snapshot, fabric); !trials.empty()) return Step(std::move(trials));
  for (const Engine engine : kEngines) {
    if (auto trial = next_variant(snapshot, fabric, engine)) return std::move(*trial);
  }
  if (auto trial = next_fallback(snapshot, fabric)) return std::move(*trial);
  if (auto trial = bisect(snapshot, fabric).next) return std::move(*trial);
  for (const Doubt& doubt : find_doubts(snapshot, fabric)) {
    if (!doubt.engine || doubt.kind == Doubt::Kind::slow) continue;
    const CollectiveTrial* planned = find_collective(snapshot, fabric, *doubt.engine, true);
    if (planned != nullptr && planned->passed() &&
        find_collective(snapshot, fabric, *doubt.engine, false) == nullptr) {
      return trial_as_the_user_would(*planned);
    }
  }
  return std::nullopt;
}

}  // namespace allclear
