// libamdhip64.so.6, after hip_runtime_api.h.
#include "device_memory.h"
#include "gpu_names.h"

extern "C" {

int hipInit(unsigned /*flags*/) { return 0; }
const char* hipGetErrorString(int /*code*/) { return "out of memory"; }
int hipGetDeviceCount(int* count) { return give(count, setting("gpus", 1)); }
int hipDeviceGetName(char* text, unsigned size, int /*device*/) { return give_text(text, size, gpu_model()); }
int hipDeviceGetPCIBusId(char* text, unsigned size, int device) {
  return give_text(text, size, bus_id(device));
}
int hipDeviceGetAttribute(int* value, int /*which*/, int /*device*/) { return give(value, 0); }
int hipDeviceTotalMem(size_t* bytes, int /*device*/) { return give(bytes, total_bytes()); }
int hipDeviceSynchronize() { return 0; }
int hipStreamCreateWithFlags(void** /*stream*/, unsigned /*flags*/) { return 0; }
int hipStreamQuery(void* /*stream*/) { return 0; }
int hipStreamSynchronize(void* /*stream*/) { return 0; }
int hipDeviceCanAccessPeer(int* can, int /*device*/, int /*peer*/) { return give(can, 1); }
int hipDeviceEnablePeerAccess(int /*peer*/, unsigned /*flags*/) { return 0; }

int hipSetDevice(int device) {
  take_device(device);
  return 0;
}

int hipMalloc(void** pointer, size_t bytes) {
  *pointer = allocate_on_device(bytes);
  return *pointer != nullptr ? 0 : 2;
}

int hipMemcpyHtoD(void* device, const char* host, size_t bytes) {
  write_to_device(device, {host, bytes}, bytes);
  return 0;
}

int hipMemcpyDtoH(void* host, const void* device, size_t bytes) {
  read_from_device(host, device, bytes);
  return 0;
}

int hipMemcpyDtoD(void* to, const void* from, size_t bytes) {
  copy_on_device(to, from, bytes);
  return 0;
}

int hipMemcpyPeer(void* to, int to_device, const void* from, int /*from_device*/, size_t bytes) {
  if (setting_of(gpu(to_device), "lossy_peers") == 0) copy_on_device(to, from, bytes);
  return 0;
}
}
