#pragma once

#include <vector>

#include "base/environment.h"
#include "node/processes/process_details.h"
#include "node/sampling/process_memory.h"

namespace allclear {

// An executable or a library, with all its regions.
struct Module {
  Address start = 0;
  Address end = 0;
  std::string path;  // As the process sees it.
};

// What a process has mapped.
class AddressSpace {
 public:
  explicit AddressSpace(pid_t pid);

  [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }
  [[nodiscard]] const std::vector<Module>& modules() const { return modules_; }
  [[nodiscard]] const std::string& executable() const { return executable_; }
  // The first whose file name begins so, or null.
  [[nodiscard]] const Module* module(std::string_view prefix) const;
  [[nodiscard]] const Region* region_at(Address address) const;
  // A path by which we can open that file of the process, which may be in a container.
  [[nodiscard]] std::string reach(const std::string& path) const;
  // 0 if the module doesn't export it.
  [[nodiscard]] Address exported(const Module& module, std::string_view symbol) const;
  // The same for the executable, and then the library whose name begins so.
  [[nodiscard]] Address exported_by_program_or(std::string_view library, std::string_view symbol) const;

 private:
  pid_t pid_;
  std::string executable_;
  std::vector<Region> regions_;
  std::vector<Module> modules_;
};

// As it is now. /proc has only what it was at the start, and not even that once the process has set its
// title.
Environment live_environment(const AddressSpace& space, const ProcessMemory& memory);

}  // namespace allclear
