// libnvshmem_host.so.3 for one PE, with the messages of its failures on GPUs that we can't get.
#include <cstdio>
#include <cstdlib>

#include "device_memory.h"
#include "setting.h"

extern "C" {

int nvshmemx_get_uniqueid(void* /*id*/) { return 0; }
int nvshmemx_init_status() { return 2; }
void nvshmemx_barrier_all_on_stream(void* /*stream*/) {}

int nvshmemx_hostlib_init_attr(unsigned /*flags*/, void* /*attributes*/) {
  const bool spared = setting("heeds_variable") == 1 && std::getenv("NVSHMEM_DISABLE_CUDA_VMM") != nullptr;
  if (setting("sm", 90) < 70) {
    std::fputs(
        "src/device/init/init_device.cu:nvshmemi_get_mem_handle:79: Unable to access device state. 500\n",
        stderr);
  } else if (setting("vmm", 1) == 0 && !spared) {
    std::fputs("src/host/mem/mem.cpp:298: non-zero status: 801 cuMemGetAllocationGranularity failed\n",
               stderr);
  } else {
    return 0;
  }
  std::fputs(
      "src/host/init/init.cu:nvshmemi_check_state_and_init:1062: nvshmem initialization failed, exiting\n",
      stderr);
  std::exit(-1);
}

void* nvshmem_malloc(size_t bytes) { return allocate_on_device(bytes); }

void nvshmemx_putmem_on_stream(void* to, const void* from, size_t bytes, int /*pe*/, void* /*stream*/) {
  copy_on_device(to, from, bytes);
}
}
