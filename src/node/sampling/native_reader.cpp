#include "node/sampling/native_reader.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <fcntl.h>

#include <cstdlib>

#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

constexpr size_t kMaxNativeDepth = 128;
constexpr size_t kMaxFunctionBytes = 200;
constexpr size_t kMaxGuesses = 8;

#if defined(__aarch64__)
constexpr bool kHasLinkRegister = true;
// With pointer authentication, which Ubuntu's libraries use, the bits above hold a return address's
// signature.
constexpr Address kAddressBits = (Address{1} << 48) - 1;
#else
constexpr bool kHasLinkRegister = false;
constexpr Address kAddressBits = ~Address{0};
#endif

// What a frame pointer points to, on x86-64 as on Arm.
struct FrameRecord {
  Address callers_record;
  Address return_address;
};

// Zeros if it lies outside the copy.
FrameRecord record_at(const StackCopy& stack, Address address) {
  const auto record = field_at<FrameRecord>(stack.bytes, address - stack.start);
  return {record.callers_record, record.return_address & kAddressBits};
}

// A module's name is the path by which we reach it.
int open_module(Dwfl_Module* /*module*/, void** /*data*/, const char* name, Dwarf_Addr /*base*/, char** path,
                Elf** /*elf*/) {
  if (!is_regular_file(name)) return -1;
  *path = strdup(name);
  return open(name, O_RDONLY | O_CLOEXEC);
}

// Only what a file itself holds is used. libdw's own search would ask servers on the internet.
int no_separate_debug_file(Dwfl_Module* /*module*/, void** /*data*/, const char* /*name*/,
                           Dwarf_Addr /*base*/, const char* /*file*/, const char* /*link*/,
                           GElf_Word /*checksum*/, char** /*path*/) {
  return -1;
}

const Dwfl_Callbacks kModuleCallbacks = {.find_elf = open_module, .find_debuginfo = no_separate_debug_file};

template <typename T>
using Allocated = std::unique_ptr<T, void (*)(void*)>;

// Without the parameters, and without the version that a C library's symbols have.
std::string function_name(std::string_view symbol) {
  const std::string name(symbol.substr(0, symbol.find('@')));
  const Allocated<char> demangled(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  const std::string text = demangled ? replaced(demangled.get(), "(anonymous namespace)::", "") : name;
  return text.substr(0, std::min(text.find_first_of("(<"), kMaxFunctionBytes));
}

bool is_interpreter(const std::string& path) {
  const std::string name = base_name(path);
  return name.starts_with("python") || name.starts_with("libpython");
}

}  // namespace

CallChain follow_frame_records(const StackCopy& stack, Address first_record) {
  CallChain chain = {stack.program_counter};
  for (Address address = first_record; chain.size() < kMaxNativeDepth;) {
    const FrameRecord record = record_at(stack, address);
    if (record.return_address == 0) break;
    chain.push_back(record.return_address - 1);
    if (record.callers_record <= address) break;
    address = record.callers_record;
  }
  return chain;
}

NativeReader::NativeReader(const Elfutils& calls, pid_t pid, const AddressSpace& space, ProcessMemory memory)
    : calls_(calls),
      pid_(pid),
      space_(space),
      memory_(std::move(memory)),
      session_(calls.begin(&kModuleCallbacks), calls.end) {
  for (const Module& module : space.modules())
    calls_.report_module(session_.get(), space.reach(module.path).c_str(), module.start, module.end);
  calls_.report_end(session_.get(), nullptr, nullptr);
  attach();
}

// libdw sees one thread, whose registers and stack are the copy's.
void NativeReader::attach() {
  static const Dwfl_Thread_Callbacks callbacks = {
      .next_thread = [](Dwfl* /*session*/, void* /*reader*/, void** /*thread*/) { return pid_t{0}; },
      .get_thread =
          [](Dwfl* /*session*/, pid_t /*tid*/, void* reader, void** thread) {
            *thread = reader;
            return true;
          },
      .memory_read =
          [](Dwfl* /*session*/, Dwarf_Addr address, Dwarf_Word* word, void* reader) {
            const auto& self = *static_cast<NativeReader*>(reader);
            const bool is_copied = address >= self.stack_.start &&
                                   address - self.stack_.start + sizeof *word <= self.stack_.bytes.size();
            const auto value = is_copied
                                   ? field_at<Dwarf_Word>(self.stack_.bytes, address - self.stack_.start)
                                   : self.memory_.read<Dwarf_Word>(address);
            *word = value.value_or(0) & kAddressBits;
            return value.has_value();
          },
      .set_initial_registers =
          [](Dwfl_Thread* thread, void* reader) {
            const auto& self = *static_cast<NativeReader*>(reader);
            for (const auto& [number, value] : self.stack_.registers) {
              const Dwarf_Word word = value & kAddressBits;
              self.calls_.set_registers(thread, number, 1, &word);
            }
            self.calls_.set_program_counter(thread, self.stack_.program_counter);
            return true;
          }};
  calls_.attach_state(session_.get(), nullptr, pid_, &callbacks, this);
}

CallChain NativeReader::walk() {
  struct Walker {
    const Elfutils& calls;
    CallChain chain;
  } walker{calls_, {}};
  const auto add_frame = [](Dwfl_Frame* frame, void* argument) -> int {
    auto& [calls, chain] = *static_cast<Walker*>(argument);
    Dwarf_Addr counter = 0;
    bool is_innermost = false;
    if (!calls.frame_program_counter(frame, &counter, &is_innermost)) return DWARF_CB_ABORT;
    // A return address may already belong to the next line.
    chain.push_back(is_innermost ? counter : counter - 1);
    return chain.size() < kMaxNativeDepth ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  calls_.thread_frames(session_.get(), pid_, add_frame, &walker);
  return walker.chain;
}

// libdw also ends quietly where it lacks a register, so the test is whether the program was reached.
bool NativeReader::is_complete(const CallChain& chain) const {
  return chain.size() == kMaxNativeDepth || any(chain, [&](Address address) {
           const Region* region = space_.region_at(address);
           return region != nullptr && (region->path == space_.executable() || is_interpreter(region->path));
         });
}

// The first places on the stack that hold a higher address on the stack, and then an address in code.
std::vector<Address> NativeReader::guess_frame_records() const {
  std::vector<Address> guesses;
  const Address end = stack_.start + stack_.bytes.size();
  for (Address address = stack_.start; address < end && guesses.size() < kMaxGuesses;
       address += sizeof(Address)) {
    const FrameRecord record = record_at(stack_, address);
    const Region* code = space_.region_at(record.return_address);
    const bool is_link = record.callers_record > address &&
                         space_.region_at(record.callers_record) == space_.region_at(stack_.start);
    if (is_link && code != nullptr && !code->writable && !code->path.empty()) guesses.push_back(address);
  }
  return guesses;
}

CallChain NativeReader::unwind(StackCopy stack) {
  stack_ = std::move(stack);
  CallChain plain = walk();
  if (is_complete(plain)) return plain;
  // Half the stack of a running thread would make a wait look like work.
  if (stack_.registers.contains(kFramePointer)) return {};
  // A sleeping thread shows too few registers. Code with frame pointers, as Ubuntu's has, needs that one.
  // On Arm, a function that calls no other has its return address in a register, and libdw gets no further.
  const bool lacks_link_register = kHasLinkRegister && plain.size() == 1;
  for (const Address record : guess_frame_records()) {
    stack_.registers[kFramePointer] = record;
    CallChain guessed = walk();
    if (lacks_link_register && !is_complete(guessed)) guessed = follow_frame_records(stack_, record);
    if (is_complete(guessed)) return guessed;
  }
  return plain;
}

std::vector<CodeFrame> NativeReader::with_inlined_callers(Dwfl_Module* module, Address address,
                                                          CodeFrame frame) const {
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = calls_.unit_at(module, address, &bias);
  Dwarf_Die* found = nullptr;
  if (unit == nullptr || calls_.scopes_at(unit, address - bias, &found) <= 0) return {frame};
  const Allocated<Dwarf_Die> innermost(found, std::free);
  const int count = calls_.scopes_of(innermost.get(), &found);
  if (count <= 0) return {frame};
  const Allocated<Dwarf_Die> scopes(found, std::free);
  Dwarf_Files* files = nullptr;
  calls_.source_files(unit, &files, nullptr);

  std::vector<CodeFrame> frames;
  for (Dwarf_Die& scope : std::span(scopes.get(), static_cast<size_t>(count))) {
    const int tag = calls_.tag(&scope);
    if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine) continue;
    frames.push_back(frame);
    const char* name = calls_.name(&scope);
    // A C++ symbol has the class and the namespace, which DWARF's name lacks.
    const bool has_better_name = tag == DW_TAG_subprogram && contains(frame.function, "::");
    if (name != nullptr && !has_better_name) frames.back().function = name;
    if (tag == DW_TAG_subprogram) break;
    const auto number = [&](unsigned key) {
      Dwarf_Attribute attribute;
      Dwarf_Word value = 0;
      calls_.number_in(calls_.attribute(&scope, key, &attribute), &value);
      return value;
    };
    const char* file = calls_.source_file(files, number(DW_AT_call_file), nullptr, nullptr);
    frame.file = file != nullptr ? file : "";
    frame.line = static_cast<int>(number(DW_AT_call_line));
  }
  return frames.empty() ? std::vector{frame} : frames;
}

std::vector<CodeFrame> NativeReader::frames_at(Address address) {
  const Region* region = space_.region_at(address);
  Dwfl_Module* module = calls_.module_at(session_.get(), address);
  if (region == nullptr || region->path.empty() || module == nullptr) return {};
  CodeFrame frame{.library = region->path};
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name = calls_.symbol_at(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
  // In a stripped library, the nearest symbol is often another function's.
  if (name != nullptr && offset < symbol.st_size) frame.function = function_name(name);
  Dwfl_Line* line = calls_.source_at(module, address);
  const char* file =
      line != nullptr ? calls_.line_info(line, nullptr, &frame.line, nullptr, nullptr, nullptr) : nullptr;
  if (file == nullptr) return {frame};
  frame.file = file;
  return with_inlined_callers(module, address, frame);
}

FrameIds NativeReader::name(const CallChain& chain, FrameTable& table) {
  FrameIds ids;
  for (const Address address : chain) {
    const Region* region = space_.region_at(address);
    if (region != nullptr && is_interpreter(region->path)) break;
    if (!named_.contains(address)) named_[address] = frames_at(address);
    for (const CodeFrame& frame : named_[address]) {
      const size_t id = table.id_of(frame);
      if (ids.empty() || ids.back() != id) ids.push_back(id);
    }
  }
  return ids;
}

}  // namespace allclear
