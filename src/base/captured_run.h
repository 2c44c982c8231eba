#pragma once

#include "base/process.h"

namespace allclear {

struct CapturedRun {
  int status = 0;
  std::string output;
  std::string errors;
};

// Runs a program to its end, without input, and keeps its two output streams apart. It is an error only if
// the program can't be started, or is killed for taking longer than `seconds`.
Result<CapturedRun> run_captured(Command command, double seconds);

}  // namespace allclear
