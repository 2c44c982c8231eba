#include "node/devices/accelerator.h"

#include <cstdlib>
#include <cstring>

namespace allclear {

Result<bool> Accelerator::is_idle() {
  if (const Status waited = synchronize(); !waited) return waited.error();
  return true;
}

Result<Accelerator::Work> Accelerator::capture(const Work& /*work*/) {
  return Error{"this engine has no graphs"};
}

Result<bool> Accelerator::copy_from_peer(char* /*to*/, int /*peer*/, const char* /*from*/, size_t /*bytes*/) {
  return false;
}

Result<std::optional<int64_t>> Accelerator::count_wrong(const char* /*buffer*/, size_t /*bytes*/,
                                                        std::string_view /*period*/, size_t /*width*/,
                                                        unsigned /*tolerance*/) {
  return std::optional<int64_t>();
}

Result<char*> HostMemory::allocate(size_t bytes) {
  constexpr size_t page = 4096;
  void* buffer = nullptr;
  if (posix_memalign(&buffer, page, bytes) != 0) return Error{"there is no memory for the buffers"};
  return static_cast<char*>(buffer);
}

Status HostMemory::copy_in(char* buffer, const void* host, size_t bytes) {
  std::memcpy(buffer, host, bytes);
  return Done{};
}

Status HostMemory::copy_out(void* host, const char* buffer, size_t bytes) {
  std::memcpy(host, buffer, bytes);
  return Done{};
}

Status HostMemory::copy_within(char* to, const char* from, size_t bytes) { return copy_in(to, from, bytes); }

}  // namespace allclear
