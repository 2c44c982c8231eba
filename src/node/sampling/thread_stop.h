#pragma once

#include <vector>

#include "node/sampling/thread_files.h"

namespace allclear {

// What an unwinder starts from.
struct StackCopy {
  std::map<int, uint64_t> registers;  // Those that are known, by their numbers in DWARF.
  Address program_counter = 0;
  Address start = 0;
  std::string bytes;
  double stopped_seconds = 0;
};

#if defined(__x86_64__)
inline constexpr int kFramePointer = 6;
inline constexpr int kStackPointer = 7;
#else
inline constexpr int kFramePointer = 29;
inline constexpr int kStackPointer = 31;
#endif

// Of a thread that sleeps, and so needs no stop. Only its stack pointer and program counter are known.
StackCopy copy_sleeping_stack(const SystemCall& call, const ProcessMemory& memory);

// Stops a running thread for as long as the copy takes. It gets no signal, and nothing is written to it.
// Should this process die meanwhile, the kernel lets the thread go on.
std::optional<StackCopy> copy_running_stack(const ThreadFiles& thread, const ProcessMemory& memory);

}  // namespace allclear
