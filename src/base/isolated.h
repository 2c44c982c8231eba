#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "base/descriptor.h"
#include "base/result.h"
#include "base/text.h"

namespace allclear {

// Work in a child process, so that a crash or a hang in vendor code becomes an error.
// It starts at once and runs beside the caller, which must have a single thread.
class Isolated {
 public:
  Isolated(const std::function<Result<std::string>()>& work, double seconds);
  // Runs a program; the result is what it printed, on either stream.
  static Isolated program(const Strings& arguments, double seconds);
  Isolated(Isolated&& other) noexcept = default;
  ~Isolated();

  // Waits for the result, until `seconds` after the start. To be called once.
  Result<std::string> finish();

 private:
  double seconds_;
  Deadline deadline_;
  pid_t child_ = -1;
  Descriptor answer_;  // Open for as long as the child has not been waited for.
  Descriptor chatter_;
};

}  // namespace allclear
