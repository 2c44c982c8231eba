#pragma once

#include "rules/changes.h"

namespace allclear {

// One page that loads nothing and runs no script.
std::string html_report(const Assessment& assessment, const History* history = nullptr);

}  // namespace allclear
