#pragma once

#include "model/control.h"

namespace allclear {

// The task that finds which port hears which: it puts datagrams on chosen wires, and notes where others' come
// in.
Status run_hearing_task(Control& control);

}  // namespace allclear
