#include "node/engines/gpu_load.h"

#include "base/deadline.h"
#include "node/devices/cuda/nvml_api.h"
#include "node/survey/pci.h"

namespace allclear {
namespace {

constexpr double kBurstSeconds = 0.015;
constexpr int kMinCopiesInBurst = 3;
constexpr double kClockRiseSeconds = 0.5;

// Adds to what earlier looks have seen. A GPU that calls itself idle has not felt the load.
void look_at_clock(const SharedLibrary& nvml, const std::string& bus_id, GpuLoad& load) {
  void* device = nullptr;
  unsigned clock = 0;
  unsigned max_clock = 0;
  uint64_t reasons = 0;
  if (nvml.call(kNvmlDeviceGetHandleByPciBusId, bus_id.c_str(), &device) != 0) return;
  if (nvml.call(kNvmlDeviceGetClockInfo, device, kNvmlSmClock, &clock) != 0) return;
  if (nvml.call(kNvmlDeviceGetMaxClockInfo, device, kNvmlSmClock, &max_clock) != 0) return;
  load.max_clock_mhz = max_clock;
  (void)nvml.call(kNvmlDeviceGetCurrentClocksThrottleReasons, device, &reasons);
  if ((reasons & kNvmlSlowedAsIdle) == 0)
    load.clock_mhz = std::max(load.clock_mhz.value_or(0), static_cast<int>(clock));
}

bool clock_may_rise(const GpuLoad& load) {
  return load.max_clock_mhz && load.clock_mhz.value_or(0) * 2 < *load.max_clock_mhz;
}

// The fastest copy counts, as a pause of the host can only slow one.
Status copy_for_a_while(RankBuffers& buffers, GpuLoad& load) {
  const Deadline end = Deadline::in(kBurstSeconds);
  for (int copies = 0; copies < kMinCopiesInBurst || !end.passed(); ++copies) {
    const double start = now();
    if (Status copied = buffers.copy_input_to_output(); !copied) return copied;
    const double seconds = now() - start;
    if (load.copy_seconds == 0 || seconds < load.copy_seconds) load.copy_seconds = seconds;
  }
  return Done{};
}

}  // namespace

Result<GpuLoad> measure_under_load(RankBuffers& buffers, const std::string& bus_id) {
  const auto nvml = SharedLibrary::open("libnvidia-ml.so.1");
  const bool has_nvml = nvml && nvml->call(kNvmlInit) == 0;
  const Deadline end = Deadline::in(kClockRiseSeconds);
  GpuLoad load;
  do {
    if (const Status copied = copy_for_a_while(buffers, load); !copied) return copied.error();
    if (has_nvml) look_at_clock(*nvml, bus_id, load);
  } while (clock_may_rise(load) && !end.passed());
  if (const auto pci = read_pci_device("/sys/bus/pci/devices/" + bus_id)) load.lanes = pci->lanes;
  return load;
}

}  // namespace allclear
