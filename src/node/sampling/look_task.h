#pragma once

#include "model/control.h"

namespace allclear {

// Answers each LookRequest with a LookReport.
Status run_look_task(Control& control);

// `internal look-as-root`, which that task starts through sudo. The request is an argument, and the report
// goes to stdout.
Status look_as_root(const std::string& request);

}  // namespace allclear
