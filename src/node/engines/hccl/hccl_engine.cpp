#include "node/engines/hccl/hccl_engine.h"

#include "node/devices/ascend/ascend_accelerator.h"
#include "node/engines/hccl/hccl_api.h"

namespace allclear {
namespace {

class HcclEngine final : public Communicator {
 public:
  HcclEngine(SharedLibrary hccl, SharedLibrary acl)
      : Communicator(std::make_unique<AscendAccelerator>(acl)), hccl_(hccl) {}

  Status join(const RankRequest& request, const Exchange& exchange) override {
    rank_ = static_cast<uint32_t>(request.rank);
    ranks_ = static_cast<uint32_t>(request.ranks);
    HcclRootInfo root{};
    Status status = accelerator().take_device(request.local_rank);
    if (status && request.rank == 0) status = call(kHcclGetRootInfo, &root);
    if (status) status = share_from_first(request, exchange, &root, sizeof root);
    if (!status) return status;
    return call(kHcclCommInitRootInfo, ranks_, &root, rank_, &communicator_);
  }

  Status start(const Operation& operation) override {
    const uint64_t count = operation.count;
    const int type = kHcclTypes.at(static_cast<size_t>(operation.type));
    const auto reduction = static_cast<int>(operation.reduction);
    const auto root = static_cast<uint32_t>(operation.root);
    const auto with = [&](auto function, auto... arguments) {
      return call(function, arguments..., communicator_, accelerator().stream());
    };
    char* const input = operation.input;
    char* const output = operation.output;
    switch (operation.collective) {
      case Collective::all_reduce:
        return with(kHcclAllReduce, input, output, count, type, reduction);
      case Collective::all_gather:
        return with(kHcclAllGather, input, output, count, type);
      case Collective::reduce_scatter:
        return with(kHcclReduceScatter, input, output, count, type, reduction);
      case Collective::reduce:
        return with(kHcclReduce, input, output, count, type, reduction, root);
      case Collective::alltoall:
        return with(kHcclAlltoAll, input, count, type, output, count, type);
      case Collective::broadcast: {
        const Status copied = rank_ == root && input != output
                                  ? accelerator().copy_within(output, input, count * width_of(operation.type))
                                  : Done{};
        return copied ? with(kHcclBroadcast, output, count, type, root) : copied;
      }
      default:
        break;
    }
    // A send waits for its receive, so every other rank receives first.
    Status status = Done{};
    for (const uint32_t turn : {0U, 1U}) {
      if (status)
        status = rank_ % 2 == turn ? with(kHcclSend, input, count, type, (rank_ + 1) % ranks_)
                                   : with(kHcclRecv, output, count, type, (rank_ + ranks_ - 1) % ranks_);
    }
    return status;
  }

  Status wait() override { return accelerator().synchronize(); }

  void leave() override { (void)call(kHcclCommDestroy, communicator_); }

 private:
  template <typename... Parameters>
  Status call(Symbol<int(Parameters...)> function, std::type_identity_t<Parameters>... arguments) const {
    const auto& npu = static_cast<const AscendAccelerator&>(accelerator());
    return npu.check(function.name, "HCCL", hccl_.call(function, arguments...));
  }

  SharedLibrary hccl_;
  void* communicator_ = nullptr;
  uint32_t rank_ = 0;
  uint32_t ranks_ = 1;
};

}  // namespace

Result<std::unique_ptr<Communicator>> make_hccl_engine(SharedLibrary library, const std::string& runtime) {
  const auto acl = SharedLibrary::open(runtime);
  if (!acl) return acl.error();
  return {std::make_unique<HcclEngine>(library, *acl)};
}

}  // namespace allclear
