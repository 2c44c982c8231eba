#include "node/sampling/python_reader.h"

#include <locale>

#include "base/lists.h"
#include "model/secrets.h"

namespace allclear {
namespace {

constexpr size_t kMaxPythonThreads = 1024;
constexpr size_t kMaxCodes = 4096;
constexpr size_t kMaxCharacters = 1024;
constexpr size_t kMaxLineTableBytes = size_t{256} << 10;
constexpr size_t kMaxMessageBytes = 200;
constexpr size_t kFrameBytes = 112;
constexpr size_t kPthreadBytes = 1024;
// Frames of this owner or above only mark where C called Python.
constexpr uint8_t kOwnedByInterpreter = 3;
// From 3.14, a frame's reference to its code has flags in the lowest bits.
constexpr Address kReferenceFlags = 3;

// Up to the first character that is none.
std::string to_utf8(std::u32string_view characters) {
  const auto& converter =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  std::u8string text(4 * characters.size(), 0);
  std::mbstate_t state{};
  const char32_t* read_to = nullptr;
  char8_t* written_to = nullptr;
  converter.out(state, characters.begin(), characters.end(), read_to, text.data(), text.data() + text.size(),
                written_to);
  return {text.data(), written_to};
}

}  // namespace

std::vector<PythonThread> PythonReader::threads() const {
  std::vector<PythonThread> threads;
  const Address interpreter = memory_.pointer(layout_.runtime + layout_.first_interpreter);
  Address state = memory_.pointer(interpreter + layout_.first_thread);
  while (state != 0 && threads.size() < kMaxPythonThreads) {
    threads.push_back({state, memory_.pointer(state + layout_.thread_id)});
    state = memory_.pointer(state + layout_.next_thread);
  }
  return threads;
}

pid_t PythonReader::kernel_id(const PythonThread& thread, const std::vector<pid_t>& candidates) const {
  if (layout_.minor >= 11) {
    const auto id = static_cast<pid_t>(thread.id);
    return has(candidates, id) ? id : 0;
  }
  // glibc keeps it in the thread's descriptor, after a header whose size depends on the machine.
#if defined(__x86_64__)
  constexpr size_t kIdOffset = 720;
#else
  constexpr size_t kIdOffset = 208;
#endif
  const auto id = field_at<pid_t>(memory_.bytes(thread.id, kPthreadBytes), kIdOffset);
  return has(candidates, id) ? id : 0;
}

std::string PythonReader::type_name(Address object) const {
  const Address type = memory_.pointer(object + layout_.object_header - 8);
  return memory_.c_string(memory_.pointer(type + layout_.object_header + 8), 100);
}

std::string PythonReader::text_of(Address string) const {
  const size_t length = std::min<size_t>(memory_.pointer(string + layout_.object_header), kMaxCharacters);
  const unsigned interning_bits = layout_.free_threaded && layout_.minor >= 14 ? 8 : 2;
  const uint32_t state =
      memory_.read<uint32_t>(string + layout_.object_header + 16).value_or(0) >> interning_bits;
  const size_t width = state & 7U;
  const bool is_compact = (state & 8U) != 0;
  const bool is_ascii = (state & 16U) != 0;
  if (!is_compact || (width != 1 && width != 2 && width != 4)) return "";
  if (is_ascii) return memory_.bytes(string + layout_.ascii_text, length);
  const std::string bytes = memory_.bytes(string + layout_.other_text, length * width);
  std::u32string characters(bytes.size() / width, 0);
  for (size_t i = 0; i < characters.size(); ++i) std::memcpy(&characters[i], &bytes[i * width], width);
  return to_utf8(characters);
}

PythonReader::Code* PythonReader::code_at(Address address) {
  if (const auto known = codes_.find(address); known != codes_.end()) return &known->second;
  if (codes_.size() >= kMaxCodes || type_name(address) != "code") return nullptr;
  const Address table = memory_.pointer(address + layout_.code_lines);
  const size_t table_bytes =
      std::min<size_t>(memory_.pointer(table + layout_.object_header), kMaxLineTableBytes);
  Code code{.file = text_of(memory_.pointer(address + layout_.code_file)),
            .name = text_of(memory_.pointer(address + layout_.code_name)),
            .lines = memory_.bytes(table + layout_.object_header + 16, table_bytes),
            .first_line = memory_.read<int>(address + layout_.code_first_line).value_or(0)};
  if (code.file.empty() || code.name.empty()) return nullptr;
  return &codes_.emplace(address, std::move(code)).first->second;
}

std::optional<size_t> PythonReader::frame_of(Address code_address, int64_t offset) {
  Code* code = code_at(code_address);
  if (code == nullptr) return std::nullopt;
  const auto [entry, is_new] = code->frames.try_emplace(offset);
  if (is_new) {
    const int line = python_line(layout_.minor, code->lines, code->first_line, offset);
    entry->second = frames_.id_of({.function = code->name, .file = code->file, .line = line});
  }
  return entry->second;
}

int64_t PythonReader::offset_in(std::string_view frame, Address code) const {
  if (layout_.minor <= 10)
    return int64_t{field_at<int>(frame, layout_.frame_instruction)} * (layout_.minor == 10 ? 2 : 1);
  Address instructions = code + layout_.code_instructions;
  if (layout_.frame_copy) {
    const Address copies = memory_.pointer(code + layout_.code_copies);
    instructions = memory_.pointer(copies + 8 + Address{8} * field_at<uint32_t>(frame, *layout_.frame_copy));
  }
  return static_cast<int64_t>(field_at<Address>(frame, layout_.frame_instruction) - instructions);
}

std::optional<FrameIds> PythonReader::stack(const PythonThread& thread) {
  auto address = memory_.read<Address>(thread.state + layout_.current_frame);
  if (address && layout_.frame_in_cframe)
    address = memory_.read<Address>(*address + *layout_.frame_in_cframe);
  if (!address) return std::nullopt;
  FrameIds stack;
  for (size_t step = 0; *address != 0 && stack.size() < kMaxDepth; ++step) {
    const std::string frame = memory_.bytes(*address, kFrameBytes);
    if (frame.empty() || step > 2 * kMaxDepth) return std::nullopt;
    address = field_at<Address>(frame, layout_.previous_frame);
    if (layout_.frame_owner && field_at<uint8_t>(frame, *layout_.frame_owner) >= kOwnedByInterpreter)
      continue;
    const Address code = field_at<Address>(frame, layout_.frame_code) & ~kReferenceFlags;
    const auto id = frame_of(code, offset_in(frame, code));
    if (!id) return std::nullopt;
    stack.push_back(*id);
  }
  return stack;
}

FrameIds PythonReader::traceback_of(Address exception) {
  const size_t header = layout_.object_header;
  FrameIds frames;
  Address link = memory_.pointer(exception + header + (layout_.minor >= 11 ? 24 : 16));
  for (size_t step = 0; link != 0 && step < kMaxDepth; ++step) {
    Address frame = memory_.pointer(link + header + 8);
    if (layout_.minor >= 11) frame = memory_.pointer(frame + header + 8);
    const Address code = memory_.pointer(frame + layout_.frame_code) & ~kReferenceFlags;
    const auto id = frame_of(code, memory_.read<int>(link + header + 16).value_or(0));
    if (id) frames.insert(frames.begin(), *id);
    link = memory_.pointer(link + header);
  }
  return frames;
}

PythonException PythonReader::exception(const PythonThread& thread) {
  const Address item = memory_.pointer(thread.state + layout_.handled_exception);
  const Address value = memory_.pointer(item + (layout_.minor >= 11 ? 0 : 8));
  std::string text = value != 0 ? type_name(value) : "";
  if (text.empty() || text == "NoneType") return {};
  const Address arguments = memory_.pointer(value + layout_.object_header + 8);
  const Address message = memory_.pointer(arguments + layout_.object_header + (layout_.minor >= 14 ? 16 : 8));
  if (memory_.pointer(arguments + layout_.object_header) == 1 && type_name(message) == "str")
    text += ": " + without_secrets(text_of(message)).substr(0, kMaxMessageBytes);
  return {text, traceback_of(value)};
}

}  // namespace allclear
