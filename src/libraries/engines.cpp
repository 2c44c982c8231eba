#include "libraries/engines.h"

#include "base/lists.h"
#include "base/units.h"
#include "libraries/profiles.h"

namespace allclear {
namespace {

constexpr int64_t kSmallestJobBytes = 256 * kMiB;
// The driver keeps a part of a GPU's memory for itself. A job takes more than this share, within these
// bounds.
constexpr int64_t kDriverShareDivisor = 32;
constexpr int64_t kSmallestHiddenJobBytes = 768 * kMiB;
constexpr int64_t kMaxDriverBytes = 2048 * kMiB;

template <typename Test>
bool on_all(const Snapshot& snapshot, const NodeIds& nodes, Test test) {
  return !nodes.empty() && all(nodes, [&](NodeId node) { return test(snapshot.facts(node)); });
}

bool loads(const Facts& facts, Engine engine) {
  const Library* library = library_of(facts, engine);
  return library != nullptr && library->error.empty();
}

double total_seconds(const CollectiveTrial& passed) {
  double seconds = 0;
  for (const RankResult& rank : passed.ranks) seconds += rank.report->seconds;
  return seconds;
}

bool is_on_the_live_nodes(const CollectiveTrial& trial, const Fabric& fabric) {
  return mapped(trial.participants, [](const Participant& each) { return each.node; }) == fabric.nodes;
}

}  // namespace

const Library* library_of(const Facts& facts, Engine engine) {
  return engine == Engine::nccl ? facts.nccl() : facts.library(name_of(engine));
}

bool has_nccl(const Facts& facts) { return !facts.gpus.devices.empty() && loads(facts, Engine::nccl); }

bool has_nvshmem(const Facts& facts) {
  return !facts.gpus.devices.empty() && !facts.has_amd_gpus() && loads(facts, Engine::nvshmem);
}

bool has_hccl(const Facts& facts) {
  return facts.npus && facts.npus->visible > 0 && loads(facts, Engine::hccl);
}

bool has_single_server_npus(const Facts& facts) {
  return facts.npus && any(facts.npus->chips, [](const Npu& chip) { return contains(chip.name, "310P"); });
}

bool has_mpi(const Facts& facts) { return facts.mpi && facts.mpi->error.empty(); }

GpuUse use_of(const Gpu& gpu, const Facts& facts) {
  int64_t accounted = gpu.graphics_bytes;
  for (const GpuProcess& process : gpu.processes.value_or(std::vector<GpuProcess>{})) {
    if (process.bytes.value_or(kSmallestJobBytes) >= kSmallestJobBytes) return GpuUse::listed_job;
    accounted += *process.bytes;
  }
  if (gpu.memory_bytes && gpu.free_bytes) {
    const int64_t smallest_job =
        std::clamp(*gpu.memory_bytes / kDriverShareDivisor, kSmallestHiddenJobBytes, kMaxDriverBytes);
    const int64_t unaccounted = *gpu.memory_bytes - *gpu.free_bytes - accounted;
    return unaccounted >= smallest_job ? GpuUse::hidden_job : GpuUse::free;
  }
  if (gpu.processes && !facts.system.own_pid_namespace) return GpuUse::free;
  // A GPU that shares the host's memory has no figure of its own.
  if (gpu.integrated == true && gpu.memory_bytes && facts.system.memory_available)
    return *facts.system.memory_available < *gpu.memory_bytes / 2 ? GpuUse::hidden_job : GpuUse::free;
  return GpuUse::unknown;
}

const Gpu* first_gpu_in_use(const Facts& facts) {
  return first(facts.gpus.devices, [&](const Gpu& gpu) { return use_of(gpu, facts) != GpuUse::free; });
}

std::vector<Npu> npus_in_use(const Facts& facts) {
  const Strings visible = split(facts.value_of("ASCEND_RT_VISIBLE_DEVICES"), ", ");
  std::vector<Npu> busy;
  for (size_t i = 0; facts.npus && i < facts.npus->chips.size(); ++i) {
    const Npu& chip = facts.npus->chips[i];
    if (!chip.processes.empty() && (visible.empty() || has(visible, std::to_string(i)))) busy.push_back(chip);
  }
  return busy;
}

bool may_use_gpus(const Snapshot& snapshot, NodeId node) {
  const Facts& facts = snapshot.facts(node);
  return !facts.gpus.devices.empty() &&
         (snapshot.request.use_busy_gpus || first_gpu_in_use(facts) == nullptr);
}

bool mpi_is_uniform(const Snapshot& snapshot, const NodeIds& nodes) {
  return on_all(snapshot, nodes, [&](const Facts& facts) {
    return has_mpi(facts) && has_mpi(snapshot.facts(nodes[0])) &&
           facts.mpi->is_same_kind(*snapshot.facts(nodes[0]).mpi);
  });
}

bool is_installed(const Snapshot& snapshot, const Fabric& fabric, Engine engine) {
  const auto can_run_on = profile_of(engine).can_run_on;
  return !fabric.nodes.empty() &&
         all(fabric.nodes, [&](NodeId node) { return can_run_on(snapshot, fabric.nodes, node); });
}

bool program_uses(const Snapshot& snapshot, Engine engine) {
  return any(snapshot.nodes, [&](const Node& node) {
    if (!node.facts || !node.facts->program) return false;
    const Program& program = *node.facts->program;
    if (engine == Engine::mpi) return !program.mpi_library.empty();
    // PyTorch is linked with NVSHMEM, and hardly ever calls it.
    const bool idle = engine == Engine::nvshmem &&
                      (node.facts->value_of("HPL_USE_NVSHMEM") == "0" || !program.python_prefix.empty());
    return !idle && (!program.library("lib" + name_of(engine)).empty() ||
                     (engine == Engine::nvshmem && program.has_old_nvshmem));
  });
}

bool is_nvshmem_worth_trying(const Snapshot& snapshot, const Fabric& fabric) {
  const bool gpudirect =
      fabric.uses_rdma() && on_all(snapshot, fabric.nodes, [](const Facts& facts) {
        return all(facts.gpus.devices, [](const Gpu& gpu) { return gpu.gpudirect_rdma == true; });
      });
  return fabric.layout == Layout::single || gpudirect || snapshot.request.engine == Engine::nvshmem ||
         program_uses(snapshot, Engine::nvshmem);
}

const std::vector<Rail>& rails_for(const Snapshot& snapshot, const Fabric& fabric, Engine engine) {
  if (engine == Engine::gloo) return fabric.for_addresses;
  const auto& mpi = snapshot.facts(fabric.nodes[0]).mpi;
  const bool binds = engine == Engine::mpi && mpi && mpi->flavour == MpiFlavour::open_mpi;
  return binds ? fabric.for_bound_sockets : fabric.common;
}

std::vector<Rail> rails_that_open_mpi_pairs(const std::vector<Rail>& rails) {
  const Rail* first_routed = first(rails, [](const Rail& rail) { return rail.routed; });
  return filtered(rails, [&](const Rail& rail) { return !rail.routed || &rail == first_routed; });
}

std::optional<Network> network_for(const Snapshot& snapshot, const Fabric& fabric, Engine engine) {
  if (!is_installed(snapshot, fabric, engine)) return std::nullopt;
  if (fabric.layout == Layout::single) return Network::local;
  const std::vector<Rail>& rails = rails_for(snapshot, fabric, engine);
  // Open MPI is seldom built with IPv6.
  if (rails.empty() || (engine == Engine::mpi && rails[0].is_v6())) return std::nullopt;
  // These only meet over the common network. HCCL's data goes by the NPUs' own ports.
  if (engine == Engine::hccl || (engine == Engine::nccl && fabric.uses_rdma())) return Network::fabric;
  return rails[0].network;
}

bool keeps_to_the_best_network(const Snapshot& snapshot, const Fabric& fabric, Engine engine) {
  const auto network = network_for(snapshot, fabric, engine);
  return network && (network == Network::fabric || network == network_for(snapshot, fabric, Engine::gloo));
}

Engine deciding_engine(const Snapshot& snapshot, const Fabric& fabric) {
  if (snapshot.request.engine) return *snapshot.request.engine;
  if (is_installed(snapshot, fabric, Engine::nccl)) return Engine::nccl;
  if (is_installed(snapshot, fabric, Engine::hccl)) return Engine::hccl;
  return keeps_to_the_best_network(snapshot, fabric, Engine::mpi) ? Engine::mpi : Engine::gloo;
}

std::vector<const CollectiveTrial*> attempts_at(const Snapshot& snapshot, const Fabric& fabric, Engine engine,
                                                bool planned) {
  std::vector<const CollectiveTrial*> attempts;
  for (const CollectiveTrial& trial : snapshot.collectives) {
    const bool is_plain = trial.extent == Extent::whole && (trial.swept || !trial.device_buffers) &&
                          trial.cure.empty() && trial.fallback == Fallback::none;
    if (trial.engine == engine && trial.planned == planned && is_plain && is_on_the_live_nodes(trial, fabric))
      attempts.push_back(&trial);
  }
  return attempts;
}

const CollectiveTrial* find_collective(const Snapshot& snapshot, const Fabric& fabric, Engine engine,
                                       bool planned) {
  const CollectiveTrial* fastest = nullptr;
  const auto attempts = attempts_at(snapshot, fabric, engine, planned);
  for (const CollectiveTrial* trial : attempts) {
    const bool was_repeated = !trial->swept && trial != attempts.back();
    if (trial->failure == CollectiveFailure::timed_out && was_repeated) continue;
    if (!trial->passed()) return trial;
    if (fastest == nullptr || total_seconds(*trial) < total_seconds(*fastest)) fastest = trial;
  }
  return fastest;
}

std::vector<const CollectiveTrial*> timeouts_of(const Snapshot& snapshot, const Fabric& fabric,
                                                Engine engine) {
  return filtered(attempts_at(snapshot, fabric, engine, true), [](const CollectiveTrial* trial) {
    return trial->failure == CollectiveFailure::timed_out;
  });
}

const CollectiveTrial* find_variant(const Snapshot& snapshot, const Fabric& fabric, Engine engine) {
  return first(snapshot.collectives, [&](const CollectiveTrial& trial) {
    return trial.engine == engine && !trial.swept && (trial.device_buffers || !trial.cure.empty()) &&
           is_on_the_live_nodes(trial, fabric);
  });
}

std::vector<const CollectiveTrial*> fallbacks_of(const Snapshot& snapshot, const Fabric& fabric,
                                                 Engine engine) {
  std::vector<const CollectiveTrial*> found;
  for (const CollectiveTrial& trial : snapshot.collectives) {
    if (trial.engine == engine && trial.fallback != Fallback::none && is_on_the_live_nodes(trial, fabric))
      found.push_back(&trial);
  }
  return found;
}

const DeviceTrial* find_device_trial(const Snapshot& snapshot, NodeId node, DeviceTest test) {
  return first(snapshot.device_trials,
               [&](const DeviceTrial& trial) { return trial.node == node && trial.test == test; });
}

std::string engine_title(const Snapshot& snapshot, Engine engine, NodeId node) {
  const Facts& facts = snapshot.facts(node);
  if (engine == Engine::gloo) return "Gloo";
  if (engine == Engine::mpi) return has_mpi(facts) ? facts.mpi->title() : "MPI";
  const Library* library = library_of(facts, engine);
  if (library == nullptr) return upper(name_of(engine));
  return upper(library->name) + (library->version.empty() ? "" : " " + library->version);
}

}  // namespace allclear
