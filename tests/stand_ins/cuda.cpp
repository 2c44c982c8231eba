// libcuda.so.1 and libnvidia-ml.so.1, after cuda.h and nvml.h, for GPUs and faults that we can't get.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>

#include "device_memory.h"
#include "setting.h"

namespace {

int visible() {
  const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES");
  return chosen != nullptr && *chosen == 0 ? 0 : setting("gpus", 1);
}

template <typename T, typename Value>
int give(T* place, Value value) {
  *place = static_cast<T>(value);
  return 0;
}

int print(char* text, int size, const char* form, int number) {
  std::snprintf(text, static_cast<size_t>(size), form, number);
  return 0;
}

}  // namespace

extern "C" {

int cuInit(unsigned /*flags*/) { return setting("init", visible() == 0 ? 100 : 0); }
int cuDriverGetVersion(int* version) { return give(version, setting("cuda", 13000)); }
int cuDeviceGetCount(int* count) { return give(count, visible()); }
int cuDeviceGet(int* device, int index) { return give(device, index); }
int cuDeviceGetName(char* text, int size, int /*device*/) {
  return print(text, size, "Stand-in sm_%d", setting("sm", 90));
}
int cuDeviceGetPCIBusId(char* text, int size, int device) {
  return print(text, size, "00F0:0%d:00.0", device);
}
int cuDeviceTotalMem_v2(size_t* bytes, int /*device*/) {
  return give(bytes, static_cast<size_t>(setting("total_mib", 81920)) << 20);
}
int cuDevicePrimaryCtxRetain(void** /*context*/, int /*device*/) { return setting("context"); }
int cuCtxSetCurrent(void* /*context*/) { return 0; }
int cuCtxSynchronize() { return 0; }
int cuStreamCreate(void** /*stream*/, unsigned /*flags*/) { return 0; }
int cuStreamQuery(void* /*stream*/) { return 0; }
int cuStreamSynchronize(void* /*stream*/) { return 0; }
int cuDeviceCanAccessPeer(int* can, int /*device*/, int /*peer*/) { return give(can, 1); }
int cuCtxEnablePeerAccess(void* /*peer*/, unsigned /*flags*/) { return 0; }

int cuDeviceGetAttribute(int* value, int which, int /*device*/) {
  const int sm = setting("sm", 90);
  std::map<int, int> attributes = {
      {20, setting("mode")}, {75, sm / 10}, {76, sm % 10}, {102, setting("vmm", 1)}};
  return give(value, attributes[which]);
}

int cuGetErrorString(int code, const char** text) {
  static const std::map<int, const char*> texts = {
      {2, "out of memory"},
      {46, "CUDA-capable device(s) is/are busy or unavailable"},
      {100, "no CUDA-capable device is detected"},
      {802, "system not yet initialized"},
      {803, "system has unsupported display driver / cuda driver combination"}};
  return texts.contains(code) ? give(text, texts.at(code)) : 1;
}

int cuMemAlloc_v2(void** pointer, size_t bytes) {
  *pointer = mmap(nullptr, kShadow + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return mprotect(shadow(*pointer), bytes, PROT_READ | PROT_WRITE) == 0 ? 0 : 2;
}

int cuMemcpyHtoD_v2(void* device, const void* host, size_t bytes) {
  std::memcpy(shadow(device), host, bytes);
  return 0;
}

int cuMemcpyDtoH_v2(void* host, const void* device, size_t bytes) {
  std::memcpy(host, shadow(device), bytes);
  return 0;
}

int cuMemcpyDtoD_v2(void* to, const void* from, size_t bytes) {
  std::memcpy(shadow(to), shadow(from), bytes);
  return 0;
}

int cuMemcpyPeer(void* to, void* /*context*/, const void* from, void* /*context*/, size_t bytes) {
  if (setting("lossy_peers") == 0) std::memcpy(shadow(to), shadow(from), bytes);
  return 0;
}

int nvmlInit_v2() { return setting("nvml"); }
int nvmlSystemGetDriverVersion(char* text, int size) {
  return print(text, size, "%d.65.06", setting("driver", 580));
}
int nvmlDeviceGetCount_v2(unsigned* count) { return give(count, setting("gpus", 1) + setting("lost")); }
int nvmlDeviceGetHandleByIndex_v2(int index, void** /*device*/) {
  return index < setting("gpus", 1) ? 0 : 15;
}
int nvmlDeviceGetHandleByPciBusId_v2(const char* /*bus*/, void** /*device*/) { return 0; }
int nvmlDeviceGetComputeRunningProcesses_v3(void* /*device*/, unsigned* count, void* /*list*/) {
  return give(count, 0);
}
int nvmlDeviceGetTotalEccErrors(void* /*device*/, int /*kind*/, int /*counter*/, uint64_t* count) {
  return give(count, setting("ecc"));
}
int nvmlDeviceGetCurrentClocksThrottleReasons(void* /*device*/, uint64_t* reasons) {
  return give(reasons, setting("slowdown", 1));
}
int nvmlDeviceGetMemoryInfo(void* /*device*/, uint64_t* memory) {
  return give(&memory[1], static_cast<uint64_t>(setting("free_mib", 80000)) << 20);
}
}
