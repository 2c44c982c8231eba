#pragma once

#include "node/engines/communicator.h"

namespace allclear {

// A rank's buffers, and what a proof and a sweep both do with them.
class RankBuffers {
 public:
  RankBuffers(Communicator& group, const RankRequest& request)
      : group_(group), device_(group.accelerator()), rank_(request.rank), ranks_(request.ranks) {}

  Status allocate(size_t bytes);
  // Successive `turn`s move through the buffers, so that no cache holds the data.
  [[nodiscard]] Operation operation(const Case& row, bool in_place, size_t turn = 0) const;

  // Gives the input fresh data, and spoils the output, so that an earlier result can't pass for this one.
  Status prepare(const Operation& operation);
  // The wrong elements in the output, since the last prepare().
  Result<int64_t> verify(const Operation& operation);

  // All of it, within the device.
  Status copy_input_to_output() { return device_.copy_within(output_, input_, bytes_); }
  // The sum of all ranks' numbers, which is also a barrier.
  Result<int> sum_of(int number);

  Communicator& group() { return group_; }
  [[nodiscard]] bool is_first() const { return rank_ == 0; }
  [[nodiscard]] int ranks() const { return ranks_; }

 private:
  Communicator& group_;
  Accelerator& device_;
  int rank_;
  int ranks_;
  size_t bytes_ = 0;
  char* input_ = nullptr;
  char* output_ = nullptr;
  char* small_ = nullptr;
  unsigned run_ = 0;
};

}  // namespace allclear
