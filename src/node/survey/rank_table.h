#pragma once

#include "model/accelerators.h"

namespace allclear {

// Versions 1.0 and 1.2, which list servers. Of other shapes only the syntax is read.
RankTable read_rank_table(const std::string& path);

}  // namespace allclear
