#include "node/sampling/process_memory.h"

#include <sys/uio.h>

#include <algorithm>

namespace allclear {

ProcessMemory ProcessMemory::of(pid_t pid) {
  return ProcessMemory([pid](Address address, std::span<char> buffer) {
    const iovec here{buffer.data(), buffer.size()};
    const iovec there{reinterpret_cast<void*>(address), buffer.size()};  // NOLINT(performance-no-int-to-ptr)
    return static_cast<size_t>(std::max<ssize_t>(process_vm_readv(pid, &here, 1, &there, 1, 0), 0));
  });
}

std::string ProcessMemory::bytes(Address address, size_t count) const {
  std::string buffer(std::min(count, kMaxReadBytes), '\0');
  buffer.resize(source_(address, buffer));
  return buffer;
}

std::string ProcessMemory::c_string(Address address, size_t most) const {
  const std::string text = bytes(address, most);
  return text.substr(0, text.find('\0'));
}

}  // namespace allclear
