#pragma once

#include "base/result.h"
#include "model/host.h"

namespace allclear {

// What `kubectl get ARGUMENTS` prints as JSON, with the user's own configuration.
Result<std::string> kubectl_get(const Strings& arguments, const Access& access, double seconds);

}  // namespace allclear
