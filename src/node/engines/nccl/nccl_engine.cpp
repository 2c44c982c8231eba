#include "node/engines/nccl/nccl_engine.h"

#include <fmt/core.h>
#include <sched.h>

#include <map>

#include "base/text.h"
#include "node/devices/cuda/cuda_accelerator.h"
#include "node/devices/rocm/hip_accelerator.h"
#include "node/devices/rocm/hip_api.h"
#include "node/engines/nccl/nccl_api.h"
#include "node/engines/pattern.h"

namespace allclear {
namespace {

class NcclEngine final : public Communicator {
 public:
  NcclEngine(SharedLibrary nccl, std::unique_ptr<Accelerator> gpu)
      : Communicator(std::move(gpu)), nccl_(nccl) {}

  Status join(const RankRequest& request, const Exchange& exchange) override {
    rank_ = request.rank;
    ranks_ = request.ranks;
    NcclUniqueId id{};
    Status status = accelerator().take_device(request.device);
    if (status && request.rank == 0) status = call(kNcclGetUniqueId, &id);
    if (status) status = share_from_first(request, exchange, &id, sizeof id);
    return status ? call(kNcclCommInitRank, &communicator_, request.ranks, id, request.rank) : status;
  }

  Status start(const Operation& operation) override {
    const auto reduction = reduction_of(operation);
    if (!reduction) return reduction.error();
    const auto with = [&](auto function, auto... more) {
      return call(function, operation.input, operation.output, operation.count,
                  static_cast<int>(operation.type), more..., communicator_, stream());
    };
    switch (operation.collective) {
      case Collective::all_reduce:
        return with(kNcclAllReduce, *reduction);
      case Collective::all_gather:
        return with(kNcclAllGather);
      case Collective::reduce_scatter:
        return with(kNcclReduceScatter, *reduction);
      case Collective::broadcast:
        return with(kNcclBroadcast, operation.root);
      case Collective::reduce:
        return with(kNcclReduce, *reduction, operation.root);
      default:
        return aggregate([&] { return send_and_receive(operation); });
    }
  }

  // Polls, because a kernel whose peer has failed never ends, and only NCCL knows why.
  Status wait() override {
    while (true) {
      const auto idle = accelerator().is_idle();
      if (!idle) return idle.error();
      if (*idle) return Done{};
      int state = 0;
      (void)nccl_.call(kNcclCommGetAsyncError, communicator_, &state);
      if (state != 0 && state != kNcclInProgress) return check("the collective", state);
      sched_yield();
    }
  }

  Status aggregate(const Accelerator::Work& work) override {
    Status status = call(kNcclGroupStart);
    if (status) status = work();
    return status ? call(kNcclGroupEnd) : status;
  }

  void leave() override {
    accelerator().drop_capture();  // NCCL would wait for it.
    (void)call(kNcclCommDestroy, communicator_);
  }

 private:
  [[nodiscard]] void* stream() const { return accelerator().stream(); }

  template <typename... Parameters>
  Status call(Symbol<int(Parameters...)> function, std::type_identity_t<Parameters>... arguments) const {
    return check(function.name, nccl_.call(function, arguments...));
  }

  Status check(const char* action, int code) const {
    if (code == 0) return Done{};
    if (code == SharedLibrary::kNoSuchFunction) return Error{fmt::format("this NCCL has no {}", action)};
    auto* describe = nccl_.find(kNcclGetErrorString);
    auto* last_warning = nccl_.find(kNcclGetLastError);
    const std::string_view meaning = describe != nullptr ? describe(code) : "";
    const std::string_view warning = trim(last_warning != nullptr ? last_warning(nullptr) : "");
    return Error{fmt::format("{} failed with NCCL error {} ({}){}{}", action, code,
                             meaning.substr(0, meaning.find(" (")), warning.empty() ? "" : ": ", warning)};
  }

  Result<int> reduction_of(const Operation& operation) {
    if (operation.reduction != Reduction::mulsum) return static_cast<int>(operation.reduction);
    if (const auto known = multiplying_.find(operation.type); known != multiplying_.end())
      return known->second;
    int reduction = 0;
    std::string scalar = bytes_of(multiplier_of(rank_), operation.type);
    const Status made = call(kNcclRedOpCreatePreMulSum, &reduction, scalar.data(),
                             static_cast<int>(operation.type), kNcclScalarOnHost, communicator_);
    if (!made) return made.error();
    multiplying_[operation.type] = reduction;
    return reduction;
  }

  // As NCCL's own alltoall, gather and scatter do, which exist only from 2.28 on.
  Status send_and_receive(const Operation& operation) {
    const Collective collective = operation.collective;
    const size_t bytes = operation.count * width_of(operation.type);
    const auto with = [&](auto function, char* buffer, bool chunked, int peer) {
      return call(function, buffer + (chunked ? static_cast<size_t>(peer) * bytes : 0), operation.count,
                  static_cast<int>(operation.type), peer, communicator_, stream());
    };
    if (collective == Collective::sendrecv) {
      const Status sent = with(kNcclSend, operation.input, false, (rank_ + 1) % ranks_);
      return sent ? with(kNcclRecv, operation.output, false, (rank_ + ranks_ - 1) % ranks_) : sent;
    }
    const auto flows = [&](int from, int to) {
      return collective == Collective::alltoall ||
             (collective == Collective::gather ? to : from) == operation.root;
    };
    Status status = Done{};
    for (int peer = 0; status && peer < ranks_; ++peer) {
      if (flows(rank_, peer)) status = with(kNcclSend, operation.input, sends_chunks(collective), peer);
      if (status && flows(peer, rank_))
        status = with(kNcclRecv, operation.output, receives_chunks(collective), peer);
    }
    return status;
  }

  SharedLibrary nccl_;
  void* communicator_ = nullptr;
  std::map<DataType, int> multiplying_;
  int rank_ = 0;
  int ranks_ = 1;
};

}  // namespace

Result<std::unique_ptr<Communicator>> make_nccl_engine(SharedLibrary library) {
  // RCCL has NCCL's functions. Its streams must come from the very HIP that it is linked with.
  if (library.find(kHipInit) != nullptr) return {std::make_unique<NcclEngine>(library, open_hip(library))};
  auto gpu = open_cuda();
  if (!gpu) return gpu.error();
  return {std::make_unique<NcclEngine>(library, std::move(*gpu))};
}

}  // namespace allclear
