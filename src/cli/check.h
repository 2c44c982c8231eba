#pragma once

#include "cli/options.h"

namespace allclear {

struct CheckOptions {
  TargetOptions target;
  CheckRequest request;
  bool json = false;
  bool markdown = false;
  bool exclude_list = false;
  bool redact = false;
  bool strict = false;
  std::optional<std::string> html;
  std::optional<std::string> save;
  std::optional<std::string> from;
  std::optional<std::string> healthy;
  std::optional<std::string> baseline;
  std::optional<std::string> prometheus;
};

int run_check(const CheckOptions& options);

}  // namespace allclear
