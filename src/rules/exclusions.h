#pragma once

#include "rules/situation.h"

// Which nodes a job should do without. It follows from the `scope` in each cause's file.
namespace allclear {

// Those that a fault of a node or of a link names. A setting or a job would fail on other nodes too.
NodeIds faulty_nodes(const Situation& situation, const Diagnosis& diagnosis);
// The other live nodes. None if there is no such fault, or it names all.
NodeIds healthy_nodes(const Situation& situation, const Diagnosis& diagnosis);

}  // namespace allclear
