#include "node/engines/nvshmem/nvshmem_engine.h"

#include <fmt/core.h>

#include "node/devices/cuda/cuda_accelerator.h"
#include "node/engines/nvshmem/nvshmem_api.h"

namespace allclear {
namespace {

class NvshmemEngine final : public Communicator {
 public:
  NvshmemEngine(SharedLibrary library, std::unique_ptr<Accelerator> gpu)
      : Communicator(std::move(gpu)), nvshmem_(library) {}

  Status join(const RankRequest& request, const Exchange& exchange) override {
    next_ = (request.rank + 1) % request.ranks;
    Status status = accelerator().take_device(request.local_rank);
    if (status && request.rank == 0) status = call(kNvshmemxGetUniqueid, &id_);
    if (status) status = share_from_first(request, exchange, &id_, sizeof id_);
    NvshmemAttributes attributes{.id = &id_, .rank = request.rank, .ranks = request.ranks};
    if (status) status = call(kNvshmemxHostlibInitAttr, kNvshmemWithUniqueId, &attributes);
    // It can return 0 after failing, and would then end the process in the next call.
    if (status && nvshmem_.call(kNvshmemxInitStatus) < kNvshmemReady)
      return Error{"NVSHMEM didn't finish starting"};
    return status;
  }

  Result<char*> allocate(size_t bytes) override {
    void* buffer = nvshmem_.find(kNvshmemMalloc)(bytes);
    if (buffer == nullptr) return Error{"nvshmem_malloc gave no memory"};
    return static_cast<char*>(buffer);
  }

  Status start(const Operation& operation) override {
    const size_t bytes = operation.count * width_of(operation.type);
    const auto with = [&](auto function, auto... more) {
      return call(function, kNvshmemWorld, operation.output, operation.input, more..., stream());
    };
    switch (operation.collective) {
      case Collective::all_reduce:
        return with(kNvshmemxFloatSumReduceOnStream, operation.count);
      case Collective::reduce_scatter:
        return with(kNvshmemxFloatSumReducescatterOnStream, operation.count);
      case Collective::all_gather:
        return with(kNvshmemxFcollectmemOnStream, bytes);
      case Collective::alltoall:
        return with(kNvshmemxAlltoallmemOnStream, bytes);
      case Collective::broadcast:
        return with(kNvshmemxBroadcastmemOnStream, bytes, operation.root);
      default:
        break;
    }
    nvshmem_.find(kNvshmemxPutmemOnStream)(operation.output, operation.input, bytes, next_, stream());
    return Done{};
  }

  Status wait() override {
    nvshmem_.find(kNvshmemxBarrierAllOnStream)(stream());
    return accelerator().synchronize();
  }

 private:
  [[nodiscard]] void* stream() const { return accelerator().stream(); }

  template <typename... Parameters>
  Status call(Symbol<int(Parameters...)> function, std::type_identity_t<Parameters>... arguments) const {
    const int code = nvshmem_.call(function, arguments...);
    return code == 0 ? Status(Done{}) : Error{fmt::format("{} failed with status {}", function.name, code)};
  }

  SharedLibrary nvshmem_;
  NvshmemId id_;
  int next_ = 0;
};

}  // namespace

Result<std::unique_ptr<Communicator>> make_nvshmem_engine(SharedLibrary library) {
  for (const char* symbol : {kNvshmemxHostlibInitAttr.name, kNvshmemMalloc.name, kNvshmemxPutmemOnStream.name,
                             kNvshmemxBarrierAllOnStream.name}) {
    if (library.address_of(symbol) == nullptr) return Error{fmt::format("this NVSHMEM has no {}", symbol)};
  }
  auto gpu = open_cuda();
  if (!gpu) return gpu.error();
  return {std::make_unique<NvshmemEngine>(library, std::move(*gpu))};
}

}  // namespace allclear
