#pragma once

#include "cli/options.h"

namespace allclear {

struct InspectOptions {
  TargetOptions target;
  std::optional<double> seconds;
  bool watch = false;
  bool json = false;
  bool redact = false;
  std::optional<std::string> html;
  std::optional<std::string> save;
  std::optional<std::string> from;
};

int run_inspect(const InspectOptions& options);

}  // namespace allclear
