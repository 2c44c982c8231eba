#include "libraries/gpu_code.h"

#include <fmt/core.h>

#include "base/lists.h"

namespace allclear {
namespace {

bool is_for(const GpuCode& code, int capability) {
  if (code.suffix == "a") return capability == code.architecture;
  const bool same_family = capability / 10 == code.architecture / 10;
  return capability >= code.architecture && (same_family || (code.ptx && code.suffix.empty()));
}

// PTX 7 came with CUDA 11, 8 with 12 and 9 with 13. No PTX has a higher minor number than its CUDA.
bool driver_knows(const GpuCode& code, const std::string& cuda_version) {
  const Strings parts = split(cuda_version, ".");
  if (!code.ptx || parts.size() < 2) return true;
  const int64_t newest =
      (parse_integer(parts[0]).value_or(99) - 4) * 10 + parse_integer(parts[1]).value_or(9);
  return code.ptx_version <= newest;
}

}  // namespace

CodeFit fit_of(const std::vector<GpuCode>& code, int capability, const std::string& cuda_version) {
  const auto fitting = filtered(code, [&](const GpuCode& each) { return is_for(each, capability); });
  if (code.empty() || any(fitting, [&](const GpuCode& each) { return driver_knows(each, cuda_version); }))
    return CodeFit::runs;
  return fitting.empty() ? CodeFit::none : CodeFit::needs_newer_driver;
}

std::string describe_code(const std::vector<GpuCode>& code) {
  return listed(mapped(code,
                       [](const GpuCode& each) {
                         return fmt::format("{}{}{}", each.ptx ? "PTX for compute_" : "sm_",
                                            each.architecture, each.suffix);
                       }),
                12);
}

}  // namespace allclear
