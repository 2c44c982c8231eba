#pragma once

#include "cli/options.h"

namespace allclear {

struct SetupOptions {
  TargetOptions target;
  bool yes = false;
  bool forget = false;
};

int run_setup(const SetupOptions& options);

}  // namespace allclear
