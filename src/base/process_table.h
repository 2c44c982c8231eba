#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace allclear {

// One row of /proc. The pid and the start time together name a process for good.
struct ProcessEntry {
  pid_t pid = 0;
  int64_t start_ticks = 0;
  pid_t parent = 0;
  pid_t group = 0;
  pid_t session = 0;
  char state = '?';
  std::string name;
  int64_t cpu_ticks = 0;
};

// None if it has gone, or if /proc hides it.
std::optional<ProcessEntry> read_process(pid_t pid);
std::vector<ProcessEntry> list_processes();
// Parents before their children.
std::vector<ProcessEntry> descendants_of(pid_t ancestor, const std::vector<ProcessEntry>& table);

// Does nothing, and returns false, if the pid now belongs to another process.
bool signal_process(pid_t pid, int64_t start_ticks, int signal);

}  // namespace allclear
