#pragma once

#include "inspect/blame.h"

namespace allclear::inspect {

// Sets the job's state and remarks, and names what holds it up, if anything does.
std::optional<JobFinding> judge_job(Job& job, const Inspection& inspection, FrameRoles& roles);

}  // namespace allclear::inspect
