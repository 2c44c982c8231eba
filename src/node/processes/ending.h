#pragma once

#include "model/control.h"

namespace allclear {

// The task that ends leftovers, by pid and start time, and removes their shared memory.
Status run_end_task(Control& control);

}  // namespace allclear
