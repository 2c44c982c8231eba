#pragma once

#include "base/environment.h"
#include "model/inspection.h"

namespace allclear {

// What a process's variables say of its rank and job. The innermost launcher counts: srun may start torchrun.
// `place` tells this network namespace from all others, for a job that meets on a loopback address.
RankIdentity identity_from_variables(const Environment& environment, const std::string& place);

// Whether it is the title that vLLM or SGLang gives a worker.
bool is_worker_title(std::string_view title);
// From such a title, where a job has one kind of parallelism.
std::optional<int> rank_in_title(std::string_view title);

// The name of the launcher that these arguments start, or "".
std::string launcher_named_by(const Strings& arguments);

// The script, module or executable that these arguments run.
std::string program_named_by(const Strings& arguments);

}  // namespace allclear
