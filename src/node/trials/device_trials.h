#pragma once

#include "model/control.h"

namespace allclear {

// The task that runs a DeviceTrial.
Status run_devices_task(Control& control);

}  // namespace allclear
