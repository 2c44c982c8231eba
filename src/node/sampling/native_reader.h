#pragma once

#include <memory>

#include "node/sampling/address_space.h"
#include "node/sampling/elfutils.h"
#include "node/sampling/frame_table.h"
#include "node/sampling/thread_stop.h"

namespace allclear {

using CallChain = std::vector<Address>;  // Within each calling instruction, the innermost first.

// Unwinds and names the native stacks of one process, through libdw.
class NativeReader {
 public:
  NativeReader(const Elfutils& calls, pid_t pid, const AddressSpace& space, ProcessMemory memory);
  NativeReader(const NativeReader&) = delete;

  CallChain unwind(StackCopy stack);
  // Up to the Python interpreter, if that is among the callers. Naming costs far more than unwinding.
  FrameIds name(const CallChain& chain, FrameTable& table);

 private:
  struct Walk {
    CallChain chain;
    bool is_complete = false;
  };

  Walk walk();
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
