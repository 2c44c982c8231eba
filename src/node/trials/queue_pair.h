#pragma once

#include "model/control.h"

namespace allclear {

// The task that is one end of an RdmaTrial.
Status run_rdma_task(Control& control);

}  // namespace allclear
