#pragma once

#include "rules/changes.h"

namespace allclear {

// Gauges in Prometheus's text format, without time stamps, as node_exporter's textfile collector wants them.
// docs/guides/monitoring.md lists them. `history` is null without a baseline.
std::string prometheus_report(const Assessment& assessment, const History* history);

}  // namespace allclear
