#pragma once

#include "model/inspection.h"

namespace allclear {

// Finds the ranks of this node, and watches all of them at once.
NodeLook look_at_node(const LookRequest& request);

}  // namespace allclear
