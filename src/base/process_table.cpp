#include "base/process_table.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "base/descriptor.h"
#include "base/files.h"

namespace allclear {
namespace {

// The same on all architectures; old headers lack the names.
constexpr long kPidfdSendSignal = 424;
constexpr long kPidfdOpen = 434;

}  // namespace

std::optional<ProcessEntry> read_process(pid_t pid) {
  const std::string stat = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  // The name may hold spaces and brackets of its own.
  const size_t open = stat.find('(');
  const size_t close = stat.rfind(')');
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  const Strings fields = words(stat.substr(close + 1));
  if (fields.size() < 20) return std::nullopt;
  // As proc(5) counts them, in which the state is the third.
  const auto number = [&](size_t field) { return parse_integer(fields[field - 3]).value_or(0); };
  return ProcessEntry{.pid = pid,
                      .start_ticks = number(22),
                      .parent = static_cast<pid_t>(number(4)),
                      .group = static_cast<pid_t>(number(5)),
                      .session = static_cast<pid_t>(number(6)),
                      .state = fields[0][0],
                      .name = stat.substr(open + 1, close - open - 1),
                      .cpu_ticks = number(14) + number(15)};
}

std::vector<ProcessEntry> list_processes() {
  std::vector<ProcessEntry> table;
  for (const std::string& name : list_directory("/proc")) {
    const auto pid = parse_integer(name);
    if (auto entry = pid ? read_process(static_cast<pid_t>(*pid)) : std::nullopt) table.push_back(*entry);
  }
  return table;
}

std::vector<ProcessEntry> descendants_of(pid_t ancestor, const std::vector<ProcessEntry>& table) {
  std::multimap<pid_t, const ProcessEntry*> children;
  for (const ProcessEntry& entry : table) children.emplace(entry.parent, &entry);
  std::vector<ProcessEntry> found;
  for (size_t next = 0; next <= found.size(); ++next) {
    const auto [begin, end] = children.equal_range(next == 0 ? ancestor : found[next - 1].pid);
    for (auto child = begin; child != end; ++child) found.push_back(*child->second);
    children.erase(begin, end);  // A table read while pids are reused could hold a cycle.
  }
  return found;
}

bool signal_process(pid_t pid, int64_t start_ticks, int signal) {
  // A pidfd taken before the comparison closes the gap between it and the signal. Linux before 5.3 has none.
  const Descriptor handle(static_cast<int>(syscall(kPidfdOpen, pid, 0)));
  const auto current = read_process(pid);
  if (pid <= 0 || !current || current->start_ticks != start_ticks) return false;
  if (handle) return syscall(kPidfdSendSignal, handle.get(), signal, nullptr, 0) == 0;
  return kill(pid, signal) == 0;
}

}  // namespace allclear
