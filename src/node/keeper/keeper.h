#pragma once

#include "base/text.h"
#include "model/control.h"

namespace allclear {

// `allclear internal keeper UID`, as root: it makes one node's repairs, and rolls them back unless told to
// keep them. It prints a RepairReport with its token, leaves the session, and then serves that user on a
// local socket.
int run_keeper(const Strings& arguments);

// The task that starts the keeper, through sudo if need be, or passes a request on to it.
Status run_repair_task(Control& control);

}  // namespace allclear
