// libnvidia-ml.so.1, after nvml.h. A device's handle is its index.
#include <strings.h>

#include <array>
#include <cstdint>

#include "gpu_names.h"

namespace {

constexpr int kNotSupported = 3;
constexpr int kNotFound = 6;
constexpr int kGpuIsLost = 15;

struct FabricInfo {
  std::array<char, 16> cluster;
  int status;
  unsigned clique;
  unsigned char state;
};

int of(intptr_t device, const char* name, int usual = 0) {
  return setting_of(gpu(static_cast<int>(device)), name, usual);
}

}  // namespace

extern "C" {

int nvmlInit_v2() { return setting("nvml"); }

int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  return give_text(text, size, text_setting("driver", "580") + ".65.06");
}

int nvmlDeviceGetCount_v2(unsigned* count) { return give(count, setting("gpus", 1) + setting("lost")); }

int nvmlDeviceGetHandleByIndex_v2(int index, intptr_t* device) {
  return index < setting("gpus", 1) ? give(device, index) : kGpuIsLost;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* bus, intptr_t* device) {
  for (int index = 0; index < setting("gpus", 1); ++index) {
    if (strcasecmp(bus, bus_id(index).c_str()) == 0) return give(device, index);
  }
  return kNotFound;
}

int nvmlDeviceGetComputeRunningProcesses_v3(intptr_t /*device*/, unsigned* count, void* /*list*/) {
  return give(count, 0);
}

int nvmlDeviceGetTotalEccErrors(intptr_t device, int /*kind*/, int /*counter*/, uint64_t* count) {
  return give(count, of(device, "ecc"));
}

int nvmlDeviceGetCurrentClocksThrottleReasons(intptr_t device, uint64_t* reasons) {
  return give(reasons, of(device, "slowdown"));
}

int nvmlDeviceGetMemoryInfo(intptr_t device, uint64_t* memory) {
  return give(&memory[1], static_cast<uint64_t>(of(device, "free_mib", setting("total_mib", 81920) - 500))
                              << 20);
}

int nvmlDeviceGetMaxClockInfo(intptr_t device, int /*clock*/, unsigned* megahertz) {
  return give(megahertz, of(device, "max_mhz", 1980));
}

int nvmlDeviceGetClockInfo(intptr_t device, int /*clock*/, unsigned* megahertz) {
  return give(megahertz, of(device, "mhz", of(device, "max_mhz", 1980)));
}

int nvmlDeviceGetNvLinkState(intptr_t device, int link, unsigned* is_active) {
  return link < setting("links") ? give(is_active, link < of(device, "links")) : kNotSupported;
}

int nvmlDeviceGetGpuFabricInfo(intptr_t device, FabricInfo* fabric) {
  *fabric = {.clique = static_cast<unsigned>(of(device, "clique")),
             .state = static_cast<unsigned char>(of(device, "fabric_state"))};
  fabric->cluster.fill(static_cast<char>(setting("cluster")));
  return 0;
}
}
