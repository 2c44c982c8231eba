#pragma once

#include "model/finding.h"
#include "topology/fabric.h"

namespace allclear {

using StepsByNode = std::map<NodeId, std::vector<RepairStep>>;

struct Repairs {
  StepsByNode steps;  // In the order in which they must run.
  Strings remarks;    // What is refused, or what the user must know.
};

// For the findings that name ports.
Repairs plan_repairs(const Snapshot& snapshot, const Fabric& fabric, const std::vector<Finding>& findings);

// What brings the recorded repairs back after a reboot. There is a remark for each that nothing is known to.
Repairs plan_persistence(const Snapshot& snapshot);

// Why taking the recorded repairs back now would harm a login, a job or a mount: a line for each reason.
Strings obstacles_to_undo(const Snapshot& snapshot);

// The hosts that were repaired together with these nodes and are not among them, as the user named them then.
Strings hosts_left_out_of_undo(const Snapshot& snapshot);

// As a user would type it.
std::string with_sudo(const RepairStep& step);

}  // namespace allclear
