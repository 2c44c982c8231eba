#pragma once

#include "model/protocol.h"
#include "model/settings.h"

namespace allclear {

struct JobEnvironment {
  Environment variables;
  std::vector<Setting> settings;  // The communication variables among them, with their origins.
};

// Neither `ssh CMD` nor a login shell sees what the user exported, so the controller's values are laid over
// the node's own. Of its search paths, only directories that this node has count.
JobEnvironment make_job_environment(const Environment& node, const Setup& setup);

}  // namespace allclear
