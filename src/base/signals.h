#pragma once

#include <vector>

#include "base/descriptor.h"

namespace allclear {

// Turns signals into something that a poll loop can wait for. They stay blocked for the life of the process.
class SignalQueue {
 public:
  explicit SignalQueue(const std::vector<int>& signals);

  [[nodiscard]] int fd() const { return fd_.get(); }
  // Those that have arrived since the last call. It doesn't wait.
  std::vector<int> take();

 private:
  Descriptor fd_;
};

}  // namespace allclear
