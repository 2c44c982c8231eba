#pragma once

#include "report/summary.h"

namespace allclear {

// What has become worse since the baseline, and what else has changed. Nodes that changed alike share a row.
std::vector<Section> change_sections(const History& history);

}  // namespace allclear
