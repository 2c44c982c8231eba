#include "node/sampling/thread_files.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "base/files.h"
#include "base/lists.h"
#include "node/processes/process_details.h"

namespace allclear {
namespace {

constexpr size_t kMaxPathBytes = 1024;
// Arm has only the newer forms.
constexpr std::array kRestartingCalls = {
#if defined(SYS_poll)
    SYS_poll,      SYS_select,
#endif
    SYS_nanosleep, SYS_clock_nanosleep, SYS_futex, SYS_ppoll, SYS_pselect6, SYS_wait4, SYS_restart_syscall};
constexpr std::array kCallsOnDescriptors = {SYS_read,       SYS_write, SYS_pread64,   SYS_pwrite64, SYS_readv,
                                            SYS_writev,     SYS_fsync, SYS_fdatasync, SYS_flock,    SYS_fcntl,
                                            SYS_getdents64, SYS_close, SYS_fstat};
constexpr std::array kCallsOnPaths = {SYS_openat,  SYS_newfstatat, SYS_faccessat,
                                      SYS_mkdirat, SYS_unlinkat,   SYS_readlinkat};
constexpr std::array kRemoteFileSystems = {"nfs",  "lustre", "gpfs", "beegfs", "ceph",
                                           "cifs", "smb",    "fuse", "wekafs", "9p"};

Descriptor open_to_read(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

std::string reread(const Descriptor& file) {
  std::array<char, 4096> buffer{};
  const ssize_t count = pread(file.get(), buffer.data(), buffer.size(), 0);
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

// Indexes into stat_fields.
constexpr size_t kUserTicksField = 11;
constexpr size_t kSystemTicksField = 12;
constexpr size_t kLastCpuField = 36;

// From the third on: the second is a name, which may hold anything.
std::string_view stat_fields(std::string_view stat) {
  const size_t end_of_name = stat.rfind(") ");
  return end_of_name == std::string_view::npos ? "" : stat.substr(end_of_name + 2);
}

int64_t nth_number(const Strings& fields, size_t index) {
  return index < fields.size() ? parse_integer(fields[index]).value_or(0) : 0;
}

}  // namespace

bool SystemCall::survives_a_stop() const { return number < 0 || has(kRestartingCalls, number); }

ThreadFiles::ThreadFiles(pid_t pid, pid_t tid)
    : tid_(tid),
      directory_(fmt::format("/proc/{}/task/{}/", pid, tid)),
      stat_(open_to_read(directory_ + "stat")),
      status_(open_to_read(directory_ + "status")),
      wchan_(open_to_read(directory_ + "wchan")),
      schedstat_(open_to_read(directory_ + "schedstat")),
      syscall_(open_to_read(directory_ + "syscall")) {}

std::string ThreadFiles::name() const { return read_value(directory_ + "comm").value_or(""); }

std::optional<ThreadState> ThreadFiles::state() const {
  const std::string stat = reread(stat_);
  const std::string_view fields = stat_fields(stat);
  switch (fields.empty() ? 'X' : fields[0]) {
    case 'R':
      return ThreadState::running;
    case 'S':
    case 'I':
      return ThreadState::sleeping;
    case 'D':
      return ThreadState::in_kernel;
    case 'T':
    case 't':
      return ThreadState::stopped;
    default:
      return std::nullopt;
  }
}

std::string ThreadFiles::kernel_function() const {
  const std::string name = reread(wchan_);
  return name == "0" ? "" : name;
}

std::string ThreadFiles::scheduling() const {
  const std::string counts = reread(schedstat_);
  return counts.starts_with("0 0 0") ? "" : counts;
}

int64_t ThreadFiles::wake_ups() const {
  return parse_integer(status_field(reread(status_), "voluntary_ctxt_switches")).value_or(0);
}

size_t ThreadFiles::last_cpu() const {
  return static_cast<size_t>(nth_number(words(stat_fields(reread(stat_))), kLastCpuField));
}

ThreadCounters ThreadFiles::counters() const {
  const Strings stat = words(stat_fields(reread(stat_)));
  const int64_t user_ticks = nth_number(stat, kUserTicksField);
  const int64_t system_ticks = nth_number(stat, kSystemTicksField);
  return {.cpu_seconds = ticks_to_seconds(user_ticks + system_ticks),
          .system_seconds = ticks_to_seconds(system_ticks),
          .queued_seconds = static_cast<double>(nth_number(words(scheduling()), 1)) * 1e-9,
          .wake_ups = wake_ups(),
          .io_bytes = read_io_bytes(directory_)};
}

std::optional<int64_t> read_io_bytes(const std::string& directory) {
  const std::string io = "\n" + read_file(directory + "io").value_or("");
  const auto read = parse_integer(status_field(io, "rchar"));
  const auto written = parse_integer(status_field(io, "wchar"));
  if (!read || !written) return std::nullopt;
  return *read + *written;
}

std::optional<SystemCall> ThreadFiles::system_call() const {
  // "number arguments... stack-pointer program-counter", or "running".
  const Strings fields = words(reread(syscall_));
  if (fields.size() < 3) return std::nullopt;
  const auto number = [&](size_t index) {
    return index < fields.size() ? std::strtoull(fields[index].c_str(), nullptr, 16) : 0;
  };
  return SystemCall{.number = parse_integer(fields[0]).value_or(-1),
                    .arguments = {number(1), number(2), number(3), number(4)},
                    .stack_pointer = number(fields.size() - 2),
                    .program_counter = number(fields.size() - 1)};
}

std::map<pid_t, pid_t> thread_ids(pid_t pid) {
  const auto inner_id = [&](const std::string& tid) {
    const std::string status = read_file(fmt::format("/proc/{}/task/{}/status", pid, tid)).value_or("");
    const Strings ids = words(status_field(status, "NSpid"));
    return ids.empty() ? tid : ids.back();
  };
  const auto number = [](const std::string& id) { return static_cast<pid_t>(parse_integer(id).value_or(0)); };
  const bool is_nested = number(inner_id(std::to_string(pid))) != pid;
  std::map<pid_t, pid_t> ids;
  for (const std::string& tid : list_directory(fmt::format("/proc/{}/task", pid)))
    ids[number(is_nested ? inner_id(tid) : tid)] = number(tid);
  return ids;
}

Strings thread_names(pid_t pid) {
  return mapped(list_directory(fmt::format("/proc/{}/task", pid)), [&](const std::string& tid) {
    return read_value(fmt::format("/proc/{}/task/{}/comm", pid, tid)).value_or("");
  });
}

std::string file_of_call(pid_t pid, const SystemCall& call, const ProcessMemory& memory) {
  if (has(kCallsOnDescriptors, call.number)) {
    const auto descriptor = static_cast<int>(call.arguments[0]);
    return descriptor == STDIN_FILENO ? "stdin" : link_target(fmt::format("/proc/{}/fd/{}", pid, descriptor));
  }
  if (!has(kCallsOnPaths, call.number)) return "";
  std::string path = memory.c_string(call.arguments[1], kMaxPathBytes);
  if (path.empty() || path[0] == '/' || static_cast<int>(call.arguments[0]) != AT_FDCWD) return path;
  return link_target(fmt::format("/proc/{}/cwd", pid)) + "/" + path;
}

std::string remote_file_system(pid_t pid, const std::string& path) {
  Strings deepest = {"", "", ""};
  for (const std::string& line : lines(read_file(fmt::format("/proc/{}/mounts", pid)).value_or(""))) {
    const Strings mount = words(replaced(line, "\\040", "?"));  // Device, directory and type.
    const bool covers = mount.size() > 2 && (mount[1] == "/" || path.starts_with(mount[1] + "/"));
    if (covers && mount[1].size() >= deepest[1].size()) deepest = mount;
  }
  const bool is_remote =
      any(kRemoteFileSystems, [&](const char* type) { return deepest[2].starts_with(type); });
  return is_remote ? fmt::format("{} mount {}", deepest[2], deepest[1]) : "";
}

}  // namespace allclear
