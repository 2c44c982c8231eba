#pragma once

#include "node/sampling/native_reader.h"
#include "node/sampling/python_reader.h"

namespace allclear {

// When a thread's native stack is read.
enum class NativeStacks {
  never,
  where_it_stays,  // Once for each place in Python where it spends time.
  always,          // Of the main thread. MPI's calls show nowhere else.
};

struct SamplingOptions {
  const Elfutils* elfutils = nullptr;
  NativeStacks native = NativeStacks::never;
  bool may_stop = false;
  bool spins_to_wait = false;  // As for a GPU.
};

// Counts where the threads of one process stand: its main thread, and all that run Python.
class ProcessSampler {
 public:
  ProcessSampler(pid_t pid, const SamplingOptions& options);

  void sample(size_t period);
  ProcessLook finish();

  [[nodiscard]] const AddressSpace& space() const { return space_; }
  [[nodiscard]] const ProcessMemory& memory() const { return memory_; }
  [[nodiscard]] bool is_memory_denied() const { return is_memory_denied_; }
  // Null if it runs none that we can read.
  PythonReader* python() { return python_ ? &*python_ : nullptr; }
  [[nodiscard]] const std::string& python_error() const { return python_error_; }
  [[nodiscard]] int stops() const { return stops_; }
  [[nodiscard]] double longest_stop_seconds() const { return longest_stop_; }

 private:
  struct Position {
    ThreadState state = ThreadState::running;
    std::string kernel;
    FrameIds python;
    CallChain native;
    auto operator<=>(const Position&) const = default;
  };
  struct Stay {
    Place place;
    CallChain native;
    int count = 0;
    int copies = 0;  // Of its native stack.
  };
  struct Thread {
    ThreadFiles files;
    std::optional<PythonThread> python;
    ThreadCounters at_start;
    std::map<Position, Stay> stays;
    std::optional<Position> last;
    std::string last_scheduling;
    int64_t last_wake_ups = 0;
    int samples = 0;
    int samples_awake = 0;  // In a row, without any sleep in between.
    int stops = 0;
    bool has_slept = false;
    bool is_fragile = false;  // It uses calls that a stop would make fail.
  };

  void find_threads();
  std::optional<Position> position_of(Thread& thread, NativeStacks native);
  void note_wake_ups(Thread& thread, ThreadState state);
  std::optional<StackCopy> copy_stack(Thread& thread, ThreadState state);
  CallChain unwind(StackCopy stack);
  void describe(Thread& thread, const Position& position, Stay& stay);
  ThreadLook summarise(Thread& thread);

  pid_t pid_;
  SamplingOptions options_;
  AddressSpace space_;
  ProcessMemory memory_;
  bool is_memory_denied_ = false;
  FrameTable frames_;
  std::optional<PythonReader> python_;
  std::string python_error_;
  std::optional<NativeReader> native_;
  std::vector<Thread> threads_;
  int stops_ = 0;
  double longest_stop_ = 0;
};

}  // namespace allclear
