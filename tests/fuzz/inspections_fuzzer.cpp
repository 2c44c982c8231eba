#include <cstdint>

#include "inspect/folding.h"
#include "inspect/judgement.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto inspection = allclear::parse_inspection({reinterpret_cast<const char*>(data), size});
  if (!inspection) return 0;
  const allclear::inspect::Judgement judgement(*inspection);
  for (const allclear::inspect::Job& job : judgement.jobs) (void)allclear::inspect::fold_ranks(job);
  return 0;
}
