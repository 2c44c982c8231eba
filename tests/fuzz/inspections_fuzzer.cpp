#include <cstdint>

#include "report/inspection_report.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace allclear;
  const auto inspection = parse_inspection({reinterpret_cast<const char*>(data), size});
  if (!inspection) return 0;
  const inspect::Judgement judgement(*inspection);
  (void)inspection_report(judgement, {}, Look{});
  (void)inspection_json(judgement, {});
  (void)inspection_html(judgement, {});
  return 0;
}
