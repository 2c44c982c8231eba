#pragma once

#include "rules/changes.h"

namespace allclear {

// One page that loads nothing and runs no script.
std::string html_report(const Assessment& assessment, const History* history = nullptr);

// For other pages: all that comes before the title, and the card of one finding.
std::string html_head();
std::string html_finding(const Finding& finding);

}  // namespace allclear
