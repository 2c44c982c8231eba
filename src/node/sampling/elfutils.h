#pragma once

#include <elfutils/libdwfl.h>

#include "base/shared_library.h"

namespace allclear {

// What we call of libdw. Its licence doesn't fit a static executable, so it is loaded at run time.
struct Elfutils {
  // The node's own if `directory` is empty, and otherwise the copy there.
  static Result<Elfutils> load(const std::string& directory);

  decltype(&dwfl_begin) begin = nullptr;
  decltype(&dwfl_end) end = nullptr;
  decltype(&dwfl_report_module) report_module = nullptr;
  decltype(&dwfl_report_end) report_end = nullptr;
  decltype(&dwfl_attach_state) attach_state = nullptr;
  decltype(&dwfl_getthread_frames) thread_frames = nullptr;
  decltype(&dwfl_thread_state_registers) set_registers = nullptr;
  decltype(&dwfl_thread_state_register_pc) set_program_counter = nullptr;
  decltype(&dwfl_frame_pc) frame_program_counter = nullptr;
  decltype(&dwfl_addrmodule) module_at = nullptr;
  decltype(&dwfl_module_info) module_info = nullptr;
  decltype(&dwfl_module_addrinfo) symbol_at = nullptr;
  decltype(&dwfl_module_getsrc) source_at = nullptr;
  decltype(&dwfl_lineinfo) line_info = nullptr;
  decltype(&dwfl_module_addrdie) unit_at = nullptr;
  decltype(&dwarf_getscopes) scopes_at = nullptr;
  decltype(&dwarf_getscopes_die) scopes_of = nullptr;
  decltype(&dwarf_tag) tag = nullptr;
  decltype(&dwarf_diename) name = nullptr;
  decltype(&dwarf_attr) attribute = nullptr;
  decltype(&dwarf_formudata) number_in = nullptr;
  decltype(&dwarf_getsrcfiles) source_files = nullptr;
  decltype(&dwarf_filesrc) source_file = nullptr;
};

}  // namespace allclear
