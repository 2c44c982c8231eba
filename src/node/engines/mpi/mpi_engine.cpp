#include "node/engines/mpi/mpi_engine.h"

#include "base/text.h"
#include "node/devices/cuda/cuda_accelerator.h"
#include "node/engines/mpi/mpi_api.h"

namespace allclear {
namespace {

struct Handles {
  MpiHandle world;
  MpiHandle errors_return;
  std::array<MpiHandle, 10> types;  // By DataType. The two of 16 bits are only moved.
  std::array<MpiHandle, 4> reductions;
  MpiBuffer in_place;
};

// The numbers of MPICH's mpi.h, which its descendants share.
constexpr Handles kMpichHandles{.world = 0x44000000,
                                .errors_return = 0x54000001,
                                .types = {0x4c000137, 0x4c00013b, 0x4c000439, 0x4c00043d, 0x4c00083a,
                                          0x4c00083e, 0x4c00023c, 0x4c00040a, 0x4c00080b, 0x4c00023c},
                                .reductions = {0x58000003, 0x58000004, 0x58000001, 0x58000002},
                                .in_place = -1};

Handles handles_of(const SharedLibrary& library) {
  const auto object = [&](const std::string& name) {
    return reinterpret_cast<MpiHandle>(library.address_of(("ompi_mpi_" + name).c_str()));
  };
  if (object("comm_world") == 0) return kMpichHandles;
  return {.world = object("comm_world"),
          .errors_return = object("errors_return"),
          .types = {object("int8_t"), object("uint8_t"), object("int32_t"), object("uint32_t"),
                    object("int64_t"), object("uint64_t"), object("uint16_t"), object("float"),
                    object("double"), object("uint16_t")},
          .reductions = {object("op_sum"), object("op_prod"), object("op_max"), object("op_min")},
          .in_place = 1};
}

class MpiEngine final : public Communicator {
 public:
  MpiEngine(SharedLibrary library, std::unique_ptr<Accelerator> memory)
      : Communicator(std::move(memory)), mpi_(library), handles_(handles_of(library)) {}

  Status join(const RankRequest& request, const Exchange& /*exchange*/) override {
    Status status = accelerator().take_device(request.device);
    if (status) status = call(kMpiInit, nullptr, nullptr);
    if (status) status = call(kMpiCommSetErrhandler, handles_.world, handles_.errors_return);
    if (status) status = call(kMpiCommRank, handles_.world, &rank_);
    if (status) status = call(kMpiCommSize, handles_.world, &ranks_);
    // Under a launcher that doesn't fit the library, every process is silently a world of one.
    if (status && (rank_ != request.rank || ranks_ != request.ranks)) {
      return Error{fmt::format("started as rank {} of {}, but MPI made it rank {} of {}", request.rank,
                               request.ranks, rank_, ranks_)};
    }
    return status;
  }

  Status start(const Operation& operation) override {
    const auto count = static_cast<int>(operation.count);
    const MpiHandle type = handles_.types[static_cast<size_t>(operation.type)];
    const MpiHandle reduction =
        handles_.reductions[reduces(operation.collective) ? static_cast<size_t>(operation.reduction) : 0];
    const MpiHandle world = handles_.world;
    const int root = operation.root;
    // Where there is a root, only it may work in place.
    const bool in_place = operation.in_place && (!has_root(operation.collective) || rank_ == root);
    const MpiBuffer input = in_place ? handles_.in_place : reinterpret_cast<MpiBuffer>(operation.input);
    char* const output = operation.output;
    switch (operation.collective) {
      case Collective::all_reduce:
        return call(kMpiAllreduce, input, output, count, type, reduction, world);
      case Collective::all_gather:
        return call(kMpiAllgather, input, count, type, output, count, type, world);
      case Collective::reduce:
        return call(kMpiReduce, input, output, count, type, reduction, root, world);
      case Collective::alltoall:
        return call(kMpiAlltoall, input, count, type, output, count, type, world);
      case Collective::gather:
        return call(kMpiGather, input, count, type, output, count, type, root, world);
      case Collective::scatter:
        return call(kMpiScatter, operation.input, count, type,
                    in_place ? handles_.in_place : reinterpret_cast<MpiBuffer>(output), count, type, root,
                    world);
      case Collective::reduce_scatter:
        return then_copy(call(kMpiReduceScatterBlock, input, in_place ? operation.input : output, count, type,
                              reduction, world),
                         operation, in_place && rank_ > 0);
      case Collective::broadcast:
        return then_copy(call(kMpiBcast, rank_ == root ? operation.input : output, count, type, root, world),
                         operation, rank_ == root && !in_place);
      case Collective::sendrecv:
        break;
    }
    std::array<uint64_t, 8> status{};
    const int next = (rank_ + 1) % ranks_;
    const int previous = (rank_ + ranks_ - 1) % ranks_;
    return in_place
               ? call(kMpiSendrecvReplace, output, count, type, next, 0, previous, 0, world, status.data())
               : call(kMpiSendrecv, input, count, type, next, 0, output, count, type, previous, 0, world,
                      status.data());
  }

  // Only after MPI_Init: before, MPICH ends the process.
  [[nodiscard]] std::optional<bool> claims_cuda() const override {
    const int answer = mpi_.call(kMpiQueryCudaSupport);
    return answer == SharedLibrary::kNoSuchFunction ? std::nullopt : std::optional(answer == 1);
  }

  void leave() override { (void)call(kMpiFinalize); }

 private:
  // MPI leaves some results at the start of the input, where NCCL puts them in the output.
  Status then_copy(const Status& status, const Operation& operation, bool needed) {
    return status && needed ? accelerator().copy_within(operation.output, operation.input,
                                                        operation.count * width_of(operation.type))
                            : status;
  }

  template <typename... Parameters>
  Status call(Symbol<int(Parameters...)> function, std::type_identity_t<Parameters>... arguments) const {
    const int code = mpi_.call(function, arguments...);
    if (code == 0) return Done{};
    if (code == SharedLibrary::kNoSuchFunction)
      return Error{fmt::format("the library has no {}", function.name)};
    std::array<char, 4096> text{};
    int length = 0;
    (void)mpi_.call(kMpiErrorString, code, text.data(), &length);
    return Error{fmt::format("{} failed: {}", function.name, allclear::join(words(text.data()), " "))};
  }

  SharedLibrary mpi_;
  Handles handles_;
  int rank_ = -1;
  int ranks_ = -1;
};

}  // namespace

Result<std::unique_ptr<Communicator>> make_mpi_engine(SharedLibrary library, bool device_buffers) {
  if (!device_buffers) return {std::make_unique<MpiEngine>(library, std::make_unique<HostMemory>())};
  auto gpu = open_cuda();
  if (!gpu) return gpu.error();
  return {std::make_unique<MpiEngine>(library, std::move(*gpu))};
}

}  // namespace allclear
