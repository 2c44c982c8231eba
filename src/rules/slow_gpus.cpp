#include "libraries/engines.h"
#include "rules/blame.h"
#include "rules/medians.h"
#include "rules/rules.h"

namespace allclear {
namespace {

// A GB10 that is stuck runs at a quarter of its highest clock, and a T4 at its default at 37%.
constexpr int kLowClockDivisor = 3;
constexpr double kSlowCopyFactor = 1.8;
// Less than this may be the host's delay in starting a copy.
constexpr double kMinCopyLagSeconds = 20e-6;

using Loads = std::map<NodeId, std::vector<GpuLoad>>;

// The median of each model; of two, the faster.
std::map<std::string, double> usual_copy_seconds(const Snapshot& snapshot, const Loads& loads) {
  std::map<std::string, std::vector<double>> by_model;
  for (const auto& [node, own] : loads) {
    for (size_t i = 0; i < own.size(); ++i)
      by_model[snapshot.facts(node).gpus.devices[i].name].push_back(own[i].copy_seconds);
  }
  std::map<std::string, double> usual;
  for (const auto& [model, seconds] : by_model) usual[model] = lower_median(seconds);
  return usual;
}

std::string low_clock_of(const GpuLoad& load) {
  if (!load.clock_mhz || !load.max_clock_mhz || *load.clock_mhz * kLowClockDivisor >= *load.max_clock_mhz)
    return "";
  return fmt::format("stays at {} of {} MHz under load", *load.clock_mhz, *load.max_clock_mhz);
}

std::string slow_copy_of(const GpuLoad& load, double usual) {
  if (usual <= 0 || load.copy_seconds < std::max(kSlowCopyFactor * usual, usual + kMinCopyLagSeconds))
    return "";
  return fmt::format("takes {:.1f} times as long as its peers to copy within its memory",
                     load.copy_seconds / usual);
}

Strings slow_gpus_of(const Facts& facts, const std::vector<GpuLoad>& loads,
                     const std::map<std::string, double>& usual) {
  Strings evidence;
  for (size_t i = 0; i < loads.size(); ++i) {
    const Gpu& gpu = facts.gpus.devices[i];
    // Pods with one GPU each may well have slices of the same one.
    const bool may_be_shared =
        gpu.mig == true || use_of(gpu, facts) != GpuUse::free || facts.gpus.devices.size() == 1;
    std::string fault = low_clock_of(loads[i]);
    if (fault.empty() && !may_be_shared) fault = slow_copy_of(loads[i], usual.at(gpu.name));
    if (!fault.empty()) evidence.push_back("GPU " + gpu.bus_id + " " + fault);
  }
  return evidence;
}

}  // namespace

void find_slow_gpus(const Situation& situation, Diagnosis& diagnosis) {
  const Loads loads = gpu_loads(situation.snapshot, situation.fabric);
  const auto usual = usual_copy_seconds(situation.snapshot, loads);
  Finding* finding =
      blame(situation, diagnosis,
            {.cause = "gpu-throttled",
             .summary = "A GPU of {} is slow by itself, and every step of a job waits for the slowest.",
             .advice = "load"},
            [&](NodeId node, const Facts& facts) {
              if (!loads.contains(node) || is_blamed_for(diagnosis, "gpu-throttled", node)) return Strings{};
              return slow_gpus_of(facts, loads.at(node), usual);
            });
  if (finding == nullptr) return;
  if (situation.snapshot.facts(finding->nodes[0]).is_spark()) finding->advice = "spark";
  diagnosis.below_hardware = true;
}

}  // namespace allclear
