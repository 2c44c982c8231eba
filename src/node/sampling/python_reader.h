#pragma once

#include "node/sampling/frame_table.h"
#include "node/sampling/python_layout.h"

namespace allclear {

struct PythonThread {
  Address state = 0;
  uint64_t id = 0;  // See PythonLayout::thread_id.
};

struct PythonException {
  std::string text;  // Such as "KeyError: label"; empty if none is being handled.
  FrameIds raised_at;
};

// Reads the stacks of a CPython that runs on. Whatever the memory holds, each call ends soon.
class PythonReader {
 public:
  static constexpr size_t kMaxDepth = 128;

  PythonReader(ProcessMemory memory, const PythonLayout& layout, FrameTable& frames)
      : memory_(std::move(memory)), layout_(layout), frames_(frames) {}

  // The newest first.
  [[nodiscard]] std::vector<PythonThread> threads() const;
  // Which of the kernel's thread ids, as the process knows them, is that thread's. 0 if none.
  [[nodiscard]] pid_t kernel_id(const PythonThread& thread, const std::vector<pid_t>& candidates) const;
  // Nothing if the stack changed under the read.
  std::optional<FrameIds> stack(const PythonThread& thread);
  PythonException exception(const PythonThread& thread);
  // The frame of a code object at an instruction, given in bytes. Nothing if there is no code object.
  std::optional<size_t> frame_of(Address code, int64_t offset);

 private:
  struct Code {
    std::string file;
    std::string name;
    std::string lines;
    int first_line = 0;
    std::map<int64_t, size_t> frames;  // By offset.
  };

  Code* code_at(Address address);
  [[nodiscard]] int64_t offset_in(std::string_view frame, Address code) const;
  [[nodiscard]] std::string type_name(Address object) const;
  [[nodiscard]] std::string text_of(Address string) const;
  FrameIds traceback_of(Address exception);

  ProcessMemory memory_;
  PythonLayout layout_;
  FrameTable& frames_;
  std::map<Address, Code> codes_;
};

}  // namespace allclear
