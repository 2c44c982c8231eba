#pragma once

#include "model/sweep.h"
#include "model/trials.h"

namespace allclear {

// What an engine lacks for that row, such as "avg", or "" if it can run it.
std::string missing_for(Engine engine, const Case& row);

}  // namespace allclear
