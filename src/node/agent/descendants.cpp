#include "node/agent/descendants.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/deadline.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/process_table.h"
#include "model/administration.h"

namespace allclear {
namespace {

constexpr double kPoliteSeconds = 0.5;
constexpr double kMaxSeconds = 30;  // A process that is stuck in a driver can't be killed.
constexpr useconds_t kPauseMicroseconds = 5000;

// The keeper of a repair must outlive us, or nobody would roll it back.
std::vector<ProcessEntry> own_descendants() {
  std::vector<ProcessEntry> table = list_processes();
  std::erase_if(table, [](const ProcessEntry& process) { return process.name == kKeeperName; });
  return descendants_of(getpid(), table);
}

bool has_children() {
  pid_t reaped = 0;
  while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  if (reaped != 0) return false;
  // A process can slip through one reading of the table, so it is the kernel that is believed, but for a
  // keeper.
  const bool has_keeper = any(list_processes(), [](const ProcessEntry& process) {
    return process.name == kKeeperName && process.parent == getpid();
  });
  return !has_keeper || !own_descendants().empty();
}

}  // namespace

int signal_descendants(int signal) {
  int count = 0;
  for (const ProcessEntry& process : own_descendants()) {
    // A process whose first thread has ended shows as a zombie while its others run, so it gets the signal
    // too.
    if (signal != 0) signal_process(process.pid, process.start_ticks, signal);
    if (process.state != 'Z') ++count;
  }
  return count;
}

Strings names_outside_groups(const std::vector<pid_t>& groups) {
  Strings names;
  for (const ProcessEntry& process : own_descendants()) {
    if (process.state != 'Z' && !has(groups, process.group)) add_once(names, process.name);
  }
  return names;
}

void signal_group(pid_t group, int signal) {
  for (const ProcessEntry& process : own_descendants()) {
    if (process.group == group) signal_process(process.pid, process.start_ticks, signal);
  }
}

bool has_unread_pipe(pid_t group, const std::string& ignored_pipe) {
  return any(own_descendants(), [&](const ProcessEntry& process) {
    const std::string input = fmt::format("/proc/{}/fd/0", process.pid);
    const std::string target = process.group == group ? link_target(input) : "";
    if (!target.starts_with("pipe:") || target == ignored_pipe) return false;
    const Descriptor pipe(open(input.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    int unread = 0;
    return ioctl(pipe.get(), FIONREAD, &unread) == 0 && unread > 0;
  });
}

void end_descendants(double grace_seconds) {
  if (!has_children()) return;
  signal_descendants(SIGTERM);
  const Deadline polite = Deadline::in(std::max(grace_seconds, kPoliteSeconds));
  for (const Deadline last = Deadline::in(grace_seconds + kMaxSeconds); has_children() && !last.passed();) {
    if (polite.passed()) signal_descendants(SIGKILL);
    usleep(kPauseMicroseconds);
  }
}

}  // namespace allclear
