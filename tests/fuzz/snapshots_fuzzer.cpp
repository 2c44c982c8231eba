#include <cstdint>

#include "report/html_report.h"
#include "report/json_report.h"
#include "report/prometheus.h"
#include "report/terminal_report.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace allclear;
  const auto snapshot = parse_snapshot({reinterpret_cast<const char*>(data), size});
  if (!snapshot) return 0;
  // Whatever the parser lets through, the rules and the reports must be able to take.
  const Assessment assessment(*snapshot);
  (void)terminal_report(assessment, Look{});
  (void)json_report(assessment);
  (void)html_report(assessment);
  (void)prometheus_report(assessment, nullptr);
  return 0;
}
