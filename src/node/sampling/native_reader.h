#pragma once

#include <memory>

#include "node/sampling/address_space.h"
#include "node/sampling/elfutils.h"
#include "node/sampling/frame_table.h"
#include "node/sampling/thread_stop.h"

namespace allclear {

using CallChain = std::vector<Address>;  // Within each calling instruction, the innermost first.

// The program counter, and the callers that a chain of frame pointers names, as far as the copy goes.
CallChain follow_frame_records(const StackCopy& stack, Address first_record);

// Unwinds and names the native stacks of one process, through libdw.
class NativeReader {
 public:
  NativeReader(const Elfutils& calls, pid_t pid, const AddressSpace& space, ProcessMemory memory);
  NativeReader(const NativeReader&) = delete;

  // Of a running thread, all up to the program or nothing. Of a sleeping one, as much as can be found.
  CallChain unwind(StackCopy stack);
  // Up to the Python interpreter, if that is among the callers. Naming costs far more than unwinding.
  FrameIds name(const CallChain& chain, FrameTable& table);

 private:
  CallChain walk();
  [[nodiscard]] bool is_complete(const CallChain& chain) const;
  [[nodiscard]] std::vector<Address> guess_frame_records() const;
  void attach();
  // Several where functions were inlined.
  std::vector<CodeFrame> frames_at(Address address);
  std::vector<CodeFrame> with_inlined_callers(Dwfl_Module* module, Address address, CodeFrame frame) const;

  Elfutils calls_;
  pid_t pid_;
  const AddressSpace& space_;
  ProcessMemory memory_;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_;
  StackCopy stack_;  // That is being unwound.
  std::map<Address, std::vector<CodeFrame>> named_;
};

}  // namespace allclear
