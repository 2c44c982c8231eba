#pragma once

#include <functional>
#include <memory>

#include "base/result.h"
#include "base/shared_library.h"
#include "model/tasks.h"
#include "node/devices/accelerator.h"

namespace allclear {

// Gives this rank's messages to the controller, and returns those addressed to it. All ranks must call it.
using Exchange = std::function<Result<std::vector<PeerMessage>>(const std::vector<PeerMessage>&)>;

// A collective on two buffers. In place, they overlap as NCCL wants them to.
struct Operation : Case {
  char* input = nullptr;
  char* output = nullptr;
  bool in_place = false;
};

// One rank's membership of a group, through one library. Its buffers live in its accelerator's memory.
class Communicator {
 public:
  explicit Communicator(std::unique_ptr<Accelerator> accelerator = std::make_unique<HostMemory>())
      : accelerator_(std::move(accelerator)) {}
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  virtual Status join(const RankRequest& request, const Exchange& exchange) = 0;
  // The output is ready after wait(). Its profile says which operations a library has.
  virtual Status start(const Operation& operation) = 0;
  virtual Status wait() { return Done{}; }
  // Lets the library treat the operations that `work` starts as one.
  virtual Status aggregate(const Accelerator::Work& work) { return work(); }
  [[nodiscard]] virtual std::optional<bool> claims_cuda() const { return std::nullopt; }
  // May hang, as MPICH's does at times, so it comes after the report.
  virtual void leave() {}

  // A buffer that the library can work on.
  virtual Result<char*> allocate(size_t bytes) { return accelerator_->allocate(bytes); }
  [[nodiscard]] Accelerator& accelerator() const { return *accelerator_; }

 private:
  std::unique_ptr<Accelerator> accelerator_;
};

// Gives all ranks the bytes that rank 0 has there.
Status share_from_first(const RankRequest& request, const Exchange& exchange, void* bytes, size_t size);

// Fails only if the library can't be loaded.
Result<std::unique_ptr<Communicator>> load_engine(const RankRequest& request);

}  // namespace allclear
