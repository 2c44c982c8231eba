#pragma once

#include "report/page.h"
#include "rules/changes.h"

namespace allclear {

// What is wrong comes first, and the verdict last. `history` is null without a baseline.
std::string terminal_report(const Assessment& assessment, Look look, const History* history = nullptr);

// Its cause, summary, evidence and fixes, as every command prints them.
void write_finding(const Finding& finding, Page& page);

}  // namespace allclear
