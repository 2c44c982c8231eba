#pragma once

#include "model/control.h"

namespace allclear {

// The task that gathers a node's Facts. It runs in the job's environment.
Status run_survey_task(Control& control);

}  // namespace allclear
