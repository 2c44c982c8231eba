#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

#include "node/survey/elf_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace allclear;
  const Descriptor memory(memfd_create("elf", MFD_CLOEXEC));
  if (!write_all(memory.get(), {reinterpret_cast<const char*>(data), size})) std::abort();
  const ElfFile file("/proc/self/fd/" + std::to_string(memory.get()));
  (void)file.loader();
  (void)file.gpu_code();
  (void)file.has_constant("NCCL version");
  return 0;
}
