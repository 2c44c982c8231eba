#pragma once

#include "cli/options.h"
#include "job/job.h"

namespace allclear {

struct RunOptions {
  TargetOptions target;
  JobRequest job;
  Strings exports;  // NAME, NAME=VALUE or a pattern
  Strings sync;     // Directories.
  RelayOptions output;
  Supervision supervision;
  double lost_after_seconds = 600;
};

int run_run(RunOptions options);

}  // namespace allclear
