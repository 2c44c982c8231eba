#pragma once

#include <gloo/context.h>

#include "node/engines/gloo/module_interface.h"

namespace allclear {

// All but reduce_scatter. Throws as Gloo does.
void run_on(const std::shared_ptr<gloo::Context>& context, const AllclearGlooOperation& operation);

}  // namespace allclear
