#pragma once

#include "model/control.h"
#include "model/tasks.h"

namespace allclear {

// The ranks, launchers and daemons on this node, and whatever holds an accelerator, an RDMA device or a
// rendezvous port. The processes of this very command are left out.
ProcessSurvey survey_processes(const ProcessRequest& request);

// /proc is no snapshot: its tables skip entries while others come and go, and a launcher or its connection
// may seem gone. So two looks must agree on an orphan.
ProcessSurvey spare_disputed_orphans(const ProcessSurvey& earlier, ProcessSurvey survey);

Status run_processes_task(Control& control);

}  // namespace allclear
