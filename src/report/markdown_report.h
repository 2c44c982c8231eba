#pragma once

#include "rules/changes.h"

namespace allclear {

// For a forum post: the verdict and the findings first.
std::string markdown_report(const Assessment& assessment, const History* history = nullptr);

}  // namespace allclear
