#pragma once

#include <functional>
#include <memory>

#include "base/result.h"
#include "base/shared_library.h"
#include "model/tasks.h"

namespace allclear {

// Gives this rank's letters to the controller, and returns those addressed to it. All ranks must call it.
using Exchange = std::function<Result<std::vector<Letter>>(const std::vector<Letter>&)>;

// A collective on two buffers. In place, they overlap as NCCL wants them to.
struct Operation : Case {
  char* input = nullptr;
  char* output = nullptr;
  bool in_place = false;
};

// One rank's membership of a group, through one library. Buffers live in host memory unless an engine
// overrides the functions for them. A process holds one communicator for its whole life, and frees nothing.
class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  virtual Status join(const RankRequest& request, const Exchange& exchange) = 0;
  // The output is ready after wait(). libraries/offers.cpp says which operations each engine has.
  virtual Status start(const Operation& operation) = 0;
  virtual Status wait() { return Done{}; }
  // Lets the library treat the operations that `work` starts as one.
  virtual Status aggregate(const std::function<Status()>& work) { return work(); }
  // Records them instead, and returns what starts them all.
  virtual Result<std::function<Status()>> capture(const std::function<Status()>& work);
  [[nodiscard]] virtual std::optional<bool> claims_cuda() const { return std::nullopt; }
  // May hang, as MPICH's does at times, so it comes after the report.
  virtual void leave() {}

  virtual Result<char*> allocate(size_t bytes);
  virtual Status copy_in(char* buffer, const void* host, size_t bytes);
  virtual Status copy_out(void* host, const char* buffer, size_t bytes);
  virtual Status copy_within(char* to, const char* from, size_t bytes) { return copy_in(to, from, bytes); }
  // As count_differences() does. By default the buffer is brought to the host in pieces.
  virtual Result<int64_t> count_wrong(const char* buffer, size_t bytes, const std::string& period,
                                      size_t width, unsigned tolerance);

  // Repeats `period` over the buffer.
  Status fill(char* buffer, size_t bytes, const std::string& period);
};

// Gives all ranks the bytes that rank 0 has there.
Status share_from_first(const RankRequest& request, const Exchange& exchange, void* bytes, size_t size);

// Fails only if the library can't be loaded.
Result<std::unique_ptr<Communicator>> load_engine(const RankRequest& request);

}  // namespace allclear
