#include "node/sampling/python_layout.h"

#include <array>

#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

// By offsetof on each version's headers. tests/cli/test_inspect_python.py holds them against real
// interpreters.
PythonLayout fixed_layout(int minor) {
  PythonLayout layout{.minor = minor,
                      .first_interpreter = 32,
                      .first_thread = 8,
                      .next_thread = 8,
                      .thread_id = 176,
                      .current_frame = 24,
                      .handled_exception = 144,
                      .previous_frame = 24,
                      .frame_code = 32,
                      .frame_instruction = minor == 10 ? 96U : 104U,
                      .code_file = 104,
                      .code_name = 112,
                      .code_first_line = 40,
                      .code_lines = 120};
  if (minor == 11) {
    layout = {.minor = minor,
              .first_interpreter = 40,
              .first_thread = 16,
              .next_thread = 8,
              .thread_id = 160,
              .current_frame = 56,
              .frame_in_cframe = 8,
              .handled_exception = 120,
              .previous_frame = 48,
              .frame_code = 32,
              .frame_instruction = 56,
              .frame_owner = 69,
              .code_file = 112,
              .code_name = 120,
              .code_first_line = 72,
              .code_lines = 136,
              .code_instructions = 184};
  } else if (minor == 12) {
    layout = {.minor = minor,
              .first_interpreter = 40,
              .first_thread = 72,
              .next_thread = 8,
              .thread_id = 144,
              .current_frame = 56,
              .frame_in_cframe = 0,
              .handled_exception = 104,
              .previous_frame = 8,
              .frame_code = 0,
              .frame_instruction = 56,
              .frame_owner = 70,
              .code_file = 112,
              .code_name = 120,
              .code_first_line = 68,
              .code_lines = 136,
              .code_instructions = 192,
              .ascii_text = 40,
              .other_text = 56};
  }
  return layout;
}

// Where the groups of _Py_DebugOffsets are, which changes with each minor version.
struct DebugTable {
  int minor;
  size_t next_thread, native_thread_id, frame, code, object_type, ascii_size;
  size_t handled_exception;  // The table lacks this one, so it is the offset itself.
};
constexpr std::array kDebugTables = {DebugTable{13, 168, 200, 232, 280, 360, 560, 120},
                                     DebugTable{14, 192, 224, 256, 320, 408, 640, 120},
                                     DebugTable{15, 192, 248, 320, 384, 472, 736, 144}};
constexpr size_t kDebugTableBytes = 1024;
constexpr uint64_t kMaxOffset = 1 << 20;

PythonLayout described_layout(std::string_view bytes, const DebugTable& table) {
  const auto at = [&](size_t offset) { return std::min(field_at<uint64_t>(bytes, offset), kMaxOffset); };
  PythonLayout layout{.minor = table.minor,
                      .free_threaded = at(16) != 0,
                      .first_interpreter = at(40),
                      .first_thread = at(72),
                      .next_thread = at(table.next_thread),
                      .thread_id = at(table.native_thread_id),
                      .current_frame = at(table.next_thread + 16),
                      .handled_exception = table.handled_exception,
                      .previous_frame = at(table.frame),
                      .frame_code = at(table.frame + 8),
                      .frame_instruction = at(table.frame + 16),
                      .frame_owner = at(table.frame + 32),
                      .code_file = at(table.code),
                      .code_name = at(table.code + 8),
                      .code_first_line = at(table.code + 32),
                      .code_lines = at(table.code + 24),
                      .code_instructions = at(table.code + 64),
                      .object_header = at(table.object_type) + 8,
                      .ascii_text = at(table.ascii_size),
                      .other_text = at(table.ascii_size) + 16};
  if (layout.free_threaded && layout.minor >= 14) {
    layout.frame_copy = at(table.frame + 48);
    layout.code_copies = at(table.code + 72);
  }
  return layout;
}

// From a name such as python3.8, libpython3.10.so.1.0 or _ssl.cpython-39-x86_64-linux-gnu.so. 0 if none says.
int minor_in_names(const AddressSpace& space) {
  for (const char* marker : {"python3.", ".cpython-3"}) {
    for (const Module& module : space.modules()) {
      const std::string rest(after(base_name(module.path), marker));
      if (const auto minor = parse_integer(rest.substr(0, rest.find_first_not_of("0123456789"))))
        return static_cast<int>(*minor);
    }
  }
  return 0;
}

int minor_in_version(uint64_t version) { return static_cast<int>(version >> 16U & 0xFFU); }

}  // namespace

Result<PythonLayout> python_layout(const ProcessMemory& memory, Address runtime, int minor) {
  const std::string start = memory.bytes(runtime, kDebugTableBytes);
  const bool describes_itself = start.starts_with("xdebugpy");
  if (describes_itself) minor = minor_in_version(field_at<uint64_t>(start, 8));
  const DebugTable* table = first(kDebugTables, [&](const DebugTable& each) { return each.minor == minor; });
  if (describes_itself ? table == nullptr : minor < 8 || minor > 12)
    return Error{fmt::format("it runs Python 3.{}, and this allclear reads 3.8 to 3.{}", minor,
                             kDebugTables.back().minor)};
  PythonLayout layout = describes_itself ? described_layout(start, *table) : fixed_layout(minor);
  layout.runtime = runtime;
  return layout;
}

std::optional<Result<PythonLayout>> find_python(const AddressSpace& space, const ProcessMemory& memory) {
  const Address runtime = space.exported_by_program_or("libpython3.", "_PyRuntime");
  if (runtime == 0) return std::nullopt;
  const auto version = memory.read<uint64_t>(space.exported_by_program_or("libpython3.", "Py_Version"));
  return python_layout(memory, runtime, version ? minor_in_version(*version) : minor_in_names(space));
}

}  // namespace allclear
