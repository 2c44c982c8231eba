#pragma once

#include "base/result.h"
#include "node/sampling/address_space.h"

namespace allclear {

// Where a 64-bit CPython keeps what a stack is made of. All but the first three are offsets in bytes.
struct PythonLayout {
  int minor = 0;  // 12 for Python 3.12.
  bool free_threaded = false;
  Address runtime = 0;

  size_t first_interpreter = 0;
  size_t first_thread = 0;

  size_t next_thread = 0;
  size_t thread_id = 0;  // The kernel's from 3.11, and before that a pthread_t.
  size_t current_frame = 0;
  std::optional<size_t> frame_in_cframe;  // In 3.11 and 3.12, `current_frame` leads there by a further step.
  size_t handled_exception = 0;

  size_t previous_frame = 0;
  size_t frame_code = 0;
  size_t frame_instruction = 0;
  std::optional<size_t> frame_owner;
  std::optional<size_t> frame_copy;  // Which thread's copy of the instructions it runs.

  size_t code_file = 0;
  size_t code_name = 0;
  size_t code_first_line = 0;
  size_t code_lines = 0;
  size_t code_instructions = 0;
  size_t code_copies = 0;

  size_t object_header = 16;  // The type is its last field.
  size_t ascii_text = 48;
  size_t other_text = 72;
};

// Of the runtime at that address. Before 3.13 the version must be given; later ones describe themselves.
Result<PythonLayout> python_layout(const ProcessMemory& memory, Address runtime, int minor);

// Nothing if the process runs no CPython.
std::optional<Result<PythonLayout>> find_python(const AddressSpace& space, const ProcessMemory& memory);

// The line of the instruction at `offset` bytes, from a code object's table of lines.
int python_line(int minor, std::string_view table, int first_line, int64_t offset);

}  // namespace allclear
