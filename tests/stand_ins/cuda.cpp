// libcuda.so.1, after cuda.h, for GPUs and faults that we can't get.
#include <cstdlib>
#include <map>

#include "device_memory.h"
#include "gpu_names.h"
#include "setting.h"

namespace {

int visible() {
  const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES");
  return chosen != nullptr && *chosen == 0 ? 0 : setting("gpus", 1);
}

}  // namespace

extern "C" {

int cuInit(unsigned /*flags*/) { return setting("init", visible() == 0 ? 100 : 0); }
int cuDriverGetVersion(int* version) { return give(version, setting("cuda", 13000)); }
int cuDeviceGetCount(int* count) { return give(count, visible()); }
int cuDeviceGet(int* device, int index) { return give(device, index); }
int cuDeviceGetName(char* text, unsigned size, int /*device*/) { return give_text(text, size, gpu_model()); }
int cuDeviceGetPCIBusId(char* text, unsigned size, int device) {
  return give_text(text, size, bus_id(device));
}
int cuDeviceTotalMem_v2(size_t* bytes, int /*device*/) { return give(bytes, total_bytes()); }

// A context is its device's index.
int cuDevicePrimaryCtxRetain(intptr_t* context, int device) {
  *context = device;
  return setting_of(gpu(device), "context");
}

int cuCtxSetCurrent(intptr_t context) {
  take_device(static_cast<int>(context));
  return 0;
}

int cuCtxSynchronize() { return 0; }
int cuStreamCreate(void** /*stream*/, unsigned /*flags*/) { return 0; }
int cuStreamQuery(void* /*stream*/) { return 0; }
int cuStreamSynchronize(void* /*stream*/) { return 0; }
int cuDeviceCanAccessPeer(int* can, int /*device*/, int /*peer*/) { return give(can, 1); }
int cuCtxEnablePeerAccess(void* /*peer*/, unsigned /*flags*/) { return 0; }

int cuDeviceGetAttribute(int* value, int which, int /*device*/) {
  const int sm = setting("sm", 90);
  std::map<int, int> attributes = {{20, setting("mode")},
                                   {75, sm / 10},
                                   {76, sm % 10},
                                   {102, setting("vmm", 1)},
                                   {116, setting("gpudirect")},
                                   {124, setting("dma_buf")}};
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
  *pointer = allocate_on_device(bytes);
  return *pointer != nullptr ? 0 : 2;
}

int cuMemcpyHtoD_v2(void* device, const char* host, size_t bytes) {
  write_to_device(device, {host, bytes}, bytes);
  return 0;
}

int cuMemcpyDtoH_v2(void* host, const void* device, size_t bytes) {
  read_from_device(host, device, bytes);
  return 0;
}

int cuMemcpyDtoD_v2(void* to, const void* from, size_t bytes) {
  copy_on_device(to, from, bytes);
  return 0;
}

int cuMemcpyPeer(void* to, void* /*to_context*/, const void* from, void* /*from_context*/, size_t bytes) {
  if (setting_of(gpu(current_device()), "lossy_peers") == 0) copy_on_device(to, from, bytes);
  return 0;
}
}
