#pragma once

#include "rules/situation.h"

namespace allclear {

struct ProcessVerdict {
  bool left_over = false;  // It may be ended.
  std::string why;         // Either way.
};

// `users` are those whose processes may be ended.
ProcessVerdict judge_process(const JobProcess& process, const Strings& users);

// "/dev/nvidia0, port 29500", or "nothing".
std::string holdings_of(const JobProcess& process);

// A process that `clean` found, and what became of it.
struct FoundProcess {
  NodeId node = 0;
  JobProcess process;
  ProcessVerdict standing;
  bool ended = false;
  std::string survival;  // Why it wouldn't die, if that was tried.
};

// After `clean`. `tried` says whether it was allowed to end any; on `partly_hidden` it couldn't see all
// processes.
Diagnosis diagnose_cleaning(const Situation& situation, const std::vector<FoundProcess>& processes,
                            const NodeIds& partly_hidden, bool tried);

}  // namespace allclear
