#pragma once

#include "base/environment.h"
#include "model/tasks.h"

namespace allclear {

// Whether the request's program would start, found without running it. In depth, it may also be a Python
// script or environment, or a shell script around the executable.
Program examine_program(const SurveyRequest& request, Environment environment);

}  // namespace allclear
