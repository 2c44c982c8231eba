#pragma once

#include <map>

#include "node/sampling/address_space.h"

// Signs that a process gets on with something, which need two readings.
namespace allclear {

// How far a process has got in its files, logs aside.
class FileProgress {
 public:
  explicit FileProgress(pid_t pid);
  [[nodiscard]] int64_t bytes_since(const FileProgress& earlier) const;

 private:
  int64_t transferred_ = 0;
  std::map<std::string, int64_t> positions_;
};

// Changes when MPI passes a message through shared memory, and not while it only polls.
// Nothing if the process has no such memory.
std::optional<uint64_t> hash_shared_memory(pid_t pid, const AddressSpace& space, const ProcessMemory& memory);

}  // namespace allclear
