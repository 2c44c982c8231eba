#pragma once

#include <array>

#include "base/shared_library.h"

// What we use of nvml.h. A device's handle is a `void*`, and enums are `int`.
namespace allclear {

constexpr unsigned kNvmlMaxLinks = 36;
constexpr int kNvmlUncorrectedErrors = 1;
constexpr int kNvmlSinceDriverLoad = 0;
constexpr int kNvmlCoreSensor = 0;
constexpr int kNvmlSmClock = 1;
constexpr uint64_t kNvmlSlowedAsIdle = 0x1;

// nvmlMemory_t.
struct NvmlMemory {
  uint64_t total, free, used;
};

// nvmlProcessInfo_v2_t.
struct NvmlProcess {
  unsigned pid;
  uint64_t bytes;
  unsigned gpu_instance, compute_instance;
};

// nvmlGpuFabricInfo_t.
struct NvmlFabric {
  std::array<char, 16> cluster;
  int status;
  unsigned clique;
  unsigned char state;
};

inline constexpr Symbol<int()> kNvmlInit{"nvmlInit_v2"};
inline constexpr Symbol<const char*(int code)> kNvmlErrorString{"nvmlErrorString"};
inline constexpr Symbol<int(char* text, unsigned size)> kNvmlSystemGetDriverVersion{
    "nvmlSystemGetDriverVersion"};
inline constexpr Symbol<int(unsigned* count)> kNvmlDeviceGetCount{"nvmlDeviceGetCount_v2"};
inline constexpr Symbol<int(unsigned index, void** device)> kNvmlDeviceGetHandleByIndex{
    "nvmlDeviceGetHandleByIndex_v2"};
inline constexpr Symbol<int(const char* bus_id, void** device)> kNvmlDeviceGetHandleByPciBusId{
    "nvmlDeviceGetHandleByPciBusId_v2"};

inline constexpr Symbol<int(void* device, NvmlMemory* memory)> kNvmlDeviceGetMemoryInfo{
    "nvmlDeviceGetMemoryInfo"};
inline constexpr Symbol<int(void* device, unsigned* current, unsigned* pending)> kNvmlDeviceGetMigMode{
    "nvmlDeviceGetMigMode"};
inline constexpr Symbol<int(void* device, unsigned link, unsigned* active)> kNvmlDeviceGetNvLinkState{
    "nvmlDeviceGetNvLinkState"};
inline constexpr Symbol<int(void* device, unsigned* count, NvmlProcess* processes)>
    kNvmlDeviceGetComputeRunningProcesses{"nvmlDeviceGetComputeRunningProcesses_v3"};
inline constexpr Symbol<int(void* device, unsigned* count, NvmlProcess* processes)>
    kNvmlDeviceGetGraphicsRunningProcesses{"nvmlDeviceGetGraphicsRunningProcesses_v3"};

inline constexpr Symbol<int(void* device, int kind, int since, uint64_t* count)> kNvmlDeviceGetTotalEccErrors{
    "nvmlDeviceGetTotalEccErrors"};
inline constexpr Symbol<int(void* device, uint64_t* reasons)> kNvmlDeviceGetCurrentClocksThrottleReasons{
    "nvmlDeviceGetCurrentClocksThrottleReasons"};
inline constexpr Symbol<int(void* device, int clock, unsigned* megahertz)> kNvmlDeviceGetClockInfo{
    "nvmlDeviceGetClockInfo"};
inline constexpr Symbol<int(void* device, int clock, unsigned* megahertz)> kNvmlDeviceGetMaxClockInfo{
    "nvmlDeviceGetMaxClockInfo"};
inline constexpr Symbol<int(void* device, int sensor, unsigned* celsius)> kNvmlDeviceGetTemperature{
    "nvmlDeviceGetTemperature"};
inline constexpr Symbol<int(void* device, unsigned* milliwatts)> kNvmlDeviceGetEnforcedPowerLimit{
    "nvmlDeviceGetEnforcedPowerLimit"};
inline constexpr Symbol<int(void* device, unsigned* milliwatts)> kNvmlDeviceGetPowerManagementDefaultLimit{
    "nvmlDeviceGetPowerManagementDefaultLimit"};
inline constexpr Symbol<int(void* device, unsigned* corrected, unsigned* uncorrected, unsigned* pending,
                            unsigned* failed)>
    kNvmlDeviceGetRemappedRows{"nvmlDeviceGetRemappedRows"};
inline constexpr Symbol<int(void* device, NvmlFabric* fabric)> kNvmlDeviceGetGpuFabricInfo{
    "nvmlDeviceGetGpuFabricInfo"};

}  // namespace allclear
