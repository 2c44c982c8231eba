#include "node/sampling/elfutils.h"

#include "base/files.h"

namespace allclear {
namespace {

constexpr const char* kLibdw = "libdw.so.1";

// The loader doesn't look in our directory, so what libdw needs is loaded first: the compressors, then
// libelf.
void load_dependencies(const std::string& directory) {
  for (const bool is_turn_of_libelf : {false, true}) {
    for (const std::string& name : list_directory(directory)) {
      if (name != kLibdw && name.starts_with("libelf") == is_turn_of_libelf)
        (void)SharedLibrary::open(directory + "/" + name);
    }
  }
}

}  // namespace

Result<Elfutils> Elfutils::load(const std::string& directory) {
  if (!directory.empty()) load_dependencies(directory);
  const auto library = SharedLibrary::open(directory.empty() ? kLibdw : directory + "/" + kLibdw);
  if (!library) return library.error();
  Elfutils calls;
  std::string missing;
  const auto bind = [&]<typename Function>(Function*& function, const char* symbol) {
    function = library->find(Symbol<Function>{symbol});
    if (function == nullptr) missing = symbol;
  };
  bind(calls.begin, "dwfl_begin");
  bind(calls.end, "dwfl_end");
  bind(calls.report_module, "dwfl_report_module");
  bind(calls.report_end, "dwfl_report_end");
  bind(calls.attach_state, "dwfl_attach_state");
  bind(calls.thread_frames, "dwfl_getthread_frames");
  bind(calls.set_registers, "dwfl_thread_state_registers");
  bind(calls.set_program_counter, "dwfl_thread_state_register_pc");
  bind(calls.frame_program_counter, "dwfl_frame_pc");
  bind(calls.module_at, "dwfl_addrmodule");
  bind(calls.module_info, "dwfl_module_info");
  bind(calls.symbol_at, "dwfl_module_addrinfo");
  bind(calls.source_at, "dwfl_module_getsrc");
  bind(calls.line_info, "dwfl_lineinfo");
  bind(calls.unit_at, "dwfl_module_addrdie");
  bind(calls.scopes_at, "dwarf_getscopes");
  bind(calls.scopes_of, "dwarf_getscopes_die");
  bind(calls.tag, "dwarf_tag");
  bind(calls.name, "dwarf_diename");
  bind(calls.attribute, "dwarf_attr");
  bind(calls.number_in, "dwarf_formudata");
  bind(calls.source_files, "dwarf_getsrcfiles");
  bind(calls.source_file, "dwarf_filesrc");
  if (!missing.empty()) return Error{fmt::format("{} has no {}", library->path(), missing)};
  return calls;
}

}  // namespace allclear
