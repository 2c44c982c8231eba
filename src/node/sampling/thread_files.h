#pragma once

#include "base/descriptor.h"
#include "model/inspection.h"
#include "node/sampling/process_memory.h"

namespace allclear {

struct ThreadCounters {
  double cpu_seconds = 0;
  double system_seconds = 0;
  double queued_seconds = 0;
  int64_t wake_ups = 0;
  std::optional<int64_t> io_bytes;
};

// The system call that a thread sleeps in.
struct SystemCall {
  int64_t number = -1;  // -1 outside of one, as in a page fault.
  std::array<uint64_t, 4> arguments{};
  Address stack_pointer = 0;
  Address program_counter = 0;

  // Whether the kernel would take it up again after a stop, without the program seeing anything.
  [[nodiscard]] bool survives_a_stop() const;
};

// What /proc tells about one thread. The files stay open, as they are read a hundred times a second.
class ThreadFiles {
 public:
  ThreadFiles(pid_t pid, pid_t tid);

  [[nodiscard]] pid_t tid() const { return tid_; }
  [[nodiscard]] std::string name() const;
  // Nothing once it has ended.
  [[nodiscard]] std::optional<ThreadState> state() const;
  // Empty where the kernel doesn't say.
  [[nodiscard]] std::string kernel_function() const;
  // Changes whenever the thread gets a CPU. Empty where the kernel doesn't count.
  [[nodiscard]] std::string scheduling() const;
  [[nodiscard]] int64_t wake_ups() const;
  [[nodiscard]] size_t last_cpu() const;
  [[nodiscard]] ThreadCounters counters() const;
  // Nothing while it runs, or if we may not read its memory.
  [[nodiscard]] std::optional<SystemCall> system_call() const;

 private:
  pid_t tid_;
  std::string directory_;
  Descriptor stat_;
  Descriptor status_;
  Descriptor wchan_;
  Descriptor schedstat_;
  Descriptor syscall_;
};

// What a process or a thread has read and written so far, by its directory in /proc, which ends with a slash.
std::optional<int64_t> read_io_bytes(const std::string& directory);

// By the id that the process itself knows, which differs in a container: the id that we know.
std::map<pid_t, pid_t> thread_ids(pid_t pid);
Strings thread_names(pid_t pid);

// The path or the kind of file that the call waits on, without touching it. Empty if it names none.
std::string file_of_call(pid_t pid, const SystemCall& call, const ProcessMemory& memory);
// See Place::file_system.
std::string remote_file_system(pid_t pid, const std::string& path);

}  // namespace allclear
