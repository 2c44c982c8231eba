#include "read_memory.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < 2) return 0;
  allclear::read_as_memory({reinterpret_cast<const char*>(data + 1), size - 1}, 8 + data[0] % 5,
                           data[0] >= 128);
  return 0;
}
