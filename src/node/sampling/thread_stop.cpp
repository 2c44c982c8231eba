#include "node/sampling/thread_stop.h"

#include <elf.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <cerrno>

namespace allclear {
namespace {

// Frames beyond it are outer ones, which change seldom, and are read when they are needed.
constexpr size_t kStackBytes = size_t{32} << 10;
// glibc 2.17 lacks the names.
constexpr auto kSeize = static_cast<__ptrace_request>(0x4206);
constexpr auto kInterrupt = static_cast<__ptrace_request>(0x4207);

#if defined(__x86_64__)
using Registers = user_regs_struct;

void take_registers(const Registers& from, StackCopy& copy) {
  int number = 0;
  for (const uint64_t value : {from.rax, from.rdx, from.rcx, from.rbx, from.rsi, from.rdi, from.rbp, from.rsp,
                               from.r8, from.r9, from.r10, from.r11, from.r12, from.r13, from.r14, from.r15})
    copy.registers[number++] = value;
  copy.program_counter = from.rip;
}
#else
using Registers = std::array<uint64_t, 34>;  // x0 to x30, sp, pc and the flags.

void take_registers(const Registers& from, StackCopy& copy) {
  for (size_t number = 0; number <= kStackPointer; ++number)
    copy.registers[static_cast<int>(number)] = from[number];
  copy.program_counter = from[kStackPointer + 1];
}
#endif

// On a full node, the one CPU that is sure to be free during a stop is the stopped thread's own.
class BorrowedCpu {
 public:
  explicit BorrowedCpu(size_t cpu) {
    sched_getaffinity(0, sizeof usual_, &usual_);
    cpu_set_t one{};
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
  }
  BorrowedCpu(const BorrowedCpu&) = delete;
  ~BorrowedCpu() { sched_setaffinity(0, sizeof usual_, &usual_); }

 private:
  cpu_set_t usual_{};
};

}  // namespace

StackCopy copy_sleeping_stack(const SystemCall& call, const ProcessMemory& memory) {
  return {.registers = {{kStackPointer, call.stack_pointer}},
          .program_counter = call.program_counter,
          .start = call.stack_pointer,
          .bytes = memory.bytes(call.stack_pointer, kStackBytes)};
}

std::optional<StackCopy> copy_running_stack(const ThreadFiles& thread, const ProcessMemory& memory) {
  const pid_t tid = thread.tid();
  const BorrowedCpu cpu(thread.last_cpu());
  if (thread.state() != ThreadState::running) return std::nullopt;
  if (ptrace(kSeize, tid, nullptr, nullptr) != 0) return std::nullopt;
  ptrace(kInterrupt, tid, nullptr, nullptr);
  int status = 0;
  while (waitpid(tid, &status, __WALL) < 0 && errno == EINTR) {
  }
  if (!WIFSTOPPED(status)) return std::nullopt;
  const double stopped_at = now();

  StackCopy copy;
  Registers registers{};
  iovec buffer{&registers, sizeof registers};
  const bool has_registers = ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &buffer) == 0;
  take_registers(registers, copy);
  copy.start = copy.registers[kStackPointer];
  copy.bytes = memory.bytes(copy.start, kStackBytes);
  // Without an event, it was a signal for the thread that stopped it, and that must still arrive.
  const bool is_our_stop = static_cast<unsigned>(status) >> 16U != 0;
  const intptr_t signal = is_our_stop ? 0 : WSTOPSIG(status);
  copy.stopped_seconds = now() - stopped_at;
  ptrace(PTRACE_DETACH, tid, nullptr, signal);
  if (!has_registers) return std::nullopt;
  return copy;
}

}  // namespace allclear
