#pragma once

#include "model/control.h"

namespace allclear {

// The task that says what the ranks of a silent job are doing.
Status run_observe_task(Control& control);

}  // namespace allclear
