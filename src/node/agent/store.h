#pragma once

#include "model/control.h"

namespace allclear {

// The task that keeps a bundle of files beside the agent's executable, in the private directory where that
// runs.
Status run_store_task(Control& control);

}  // namespace allclear
