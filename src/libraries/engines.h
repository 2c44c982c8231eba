#pragma once

#include "topology/fabric.h"

// Which engines can run on the live nodes, and on which of them the verdict rests.
namespace allclear {

// The copy that a job would load, or null. MPI and Gloo have none.
const Library* library_of(const Facts& facts, Engine engine);

// These say what one node has.
bool has_nccl(const Facts& facts);  // With a GPU to run it on.
// On the Ascend 310P, HCCL works only within one server.
bool has_single_server_npus(const Facts& facts);
bool has_mpi(const Facts& facts);
bool has_hccl(const Facts& facts);  // With an NPU.
bool has_nvshmem(const Facts& facts);
enum class GpuUse {
  free,
  listed_job,  // A process holds more of it than a desktop's helper would.
  hidden_job,  // Its memory is in use, by nobody who can be seen, as from inside a container.
  unknown
};
GpuUse use_of(const Gpu& gpu, const Facts& facts);
// The first that isn't known to be free, or null.
const Gpu* first_gpu_in_use(const Facts& facts);
// Of those that the job would see.
std::vector<Npu> npus_in_use(const Facts& facts);
// It has some, and no job is using them, or the user doesn't mind.
bool may_use_gpus(const Snapshot& snapshot, NodeId node);

// Whether the program of --program uses that library on some node.
bool program_uses(const Snapshot& snapshot, Engine engine);
// Between nodes it needs GPUDirect RDMA. Without that it is tried only for a user who asks for it.
bool is_nvshmem_worth_trying(const Snapshot& snapshot, const Fabric& fabric);

// All those nodes have an MPI that works, and of the same kind.
bool mpi_is_uniform(const Snapshot& snapshot, const NodeIds& nodes);
// Every live node could take part now: it has the library, and a free device if that needs one.
bool is_installed(const Snapshot& snapshot, const Fabric& fabric, Engine engine);

// Those that an engine's sockets can use. There must be a live node.
const std::vector<Rail>& rails_for(const Snapshot& snapshot, const Fabric& fabric, Engine engine);
// All direct rails, and the first routed one. Given several ports in subnets that its peers lack, version 4
// pairs them differently at each end, and hangs.
std::vector<Rail> rails_that_open_mpi_pairs(const std::vector<Rail>& rails);
// The network that an engine's data would take with our settings, if it can run at all.
std::optional<Network> network_for(const Snapshot& snapshot, const Fabric& fabric, Engine engine);

// False if it can't run, or only on the management network while Gloo would cross the fabric.
bool keeps_to_the_best_network(const Snapshot& snapshot, const Fabric& fabric, Engine engine);

// The one that the verdict rests on: the user's choice, or else the first that fits of NCCL, HCCL, MPI and
// Gloo.
Engine deciding_engine(const Snapshot& snapshot, const Fabric& fabric);

// The trials of that kind on exactly the live nodes. One that seems slow is repeated.
std::vector<const CollectiveTrial*> attempts_at(const Snapshot& snapshot, const Fabric& fabric, Engine engine,
                                                bool planned);
// The one of them that counts, or null: the first failure, or else the fastest. A trial that timed out yields
// to its repeat.
const CollectiveTrial* find_collective(const Snapshot& snapshot, const Fabric& fabric, Engine engine,
                                       bool planned);
// The planned ones that timed out.
std::vector<const CollectiveTrial*> timeouts_of(const Snapshot& snapshot, const Fabric& fabric,
                                                Engine engine);

inline constexpr const char* kOverSockets = "NCCL_NET=Socket";  // The cure that is tried where EFA fails.
// The planned one again: with device buffers for MPI, and with a cure for any other engine.
const CollectiveTrial* find_variant(const Snapshot& snapshot, const Fabric& fabric, Engine engine);
// What was tried after the planned one had failed, in order. Only the last can have passed.
std::vector<const CollectiveTrial*> fallbacks_of(const Snapshot& snapshot, const Fabric& fabric,
                                                 Engine engine);
const DeviceTrial* find_device_trial(const Snapshot& snapshot, NodeId node, DeviceTest test);

// "NCCL 2.28.9", as that node has it.
std::string engine_title(const Snapshot& snapshot, Engine engine, NodeId node);

}  // namespace allclear
