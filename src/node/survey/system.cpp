#include "node/survey/system.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

// The kernel gives it a fixed number.
constexpr const char* kFirstPidNamespace = "pid:[4026531836]";

std::string value_after(const std::string& path, std::string_view key) {
  const Strings all_lines = lines(read_file(path).value_or(""));
  const std::string* line = first(all_lines, [&](const std::string& each) { return each.starts_with(key); });
  return line != nullptr ? std::string(trim(line->substr(key.size()))) : "";
}

template <typename Resource>
std::optional<int64_t> soft_limit(Resource resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0) return std::nullopt;
  return limit.rlim_cur == RLIM_INFINITY ? -1 : static_cast<int64_t>(limit.rlim_cur);
}

struct MemoryController {
  const char* mount;
  const char* mark;  // In front of the path, in /proc/self/cgroup.
  const char* limit_file;
  const char* usage_file;
};

// Of cgroup v2 and v1.
constexpr std::array<MemoryController, 2> kMemoryControllers = {
    {{"/sys/fs/cgroup", "0::/", "/memory.max", "/memory.current"},
     {"/sys/fs/cgroup/memory", ":memory:/", "/memory.limit_in_bytes", "/memory.usage_in_bytes"}}};

// A container's limit is at the root of what it sees, and a Slurm job's further down. What a cgroup uses
// may be page cache, so a tenth always counts as free.
int64_t within_cgroup_limits(const std::string& root, const MemoryController& controller, int64_t bytes) {
  std::string cgroup = "/";
  for (const std::string& line : lines(read_file(root + "/proc/self/cgroup").value_or(""))) {
    if (contains(line, controller.mark)) cgroup = "/" + std::string(after(line, controller.mark));
  }
  for (;; cgroup = directory_of(cgroup)) {
    const std::string directory = fmt::format("{}{}{}", root, controller.mount, cgroup);
    const auto limit = read_integer(directory + controller.limit_file);
    const int64_t used = read_integer(directory + controller.usage_file).value_or(0);
    if (limit) bytes = std::min(bytes, std::max(*limit - used, *limit / 10));
    if (cgroup == "/") return bytes;
  }
}

std::optional<int64_t> available_memory(const std::string& root) {
  const std::string text = value_after(root + "/proc/meminfo", "MemAvailable:");
  const auto kibibytes = parse_integer(text.substr(0, text.find(' ')));
  if (!kibibytes) return std::nullopt;
  int64_t bytes = *kibibytes * 1024;
  for (const MemoryController& controller : kMemoryControllers)
    bytes = within_cgroup_limits(root, controller, bytes);
  return bytes;
}

}  // namespace

System read_system(const std::string& root) {
  utsname name{};
  uname(&name);
  System system{.os = join(split(value_after(root + "/etc/os-release", "PRETTY_NAME="), "\""), ""),
                .kernel = name.release,
                .architecture = name.machine,
                .user = user_name(),
                .memory_available = available_memory(root),
                .locked_memory_limit = soft_limit(RLIMIT_MEMLOCK),
                .open_files_limit = soft_limit(RLIMIT_NOFILE),
                .stack_limit = soft_limit(RLIMIT_STACK),
                .home = get_variable("HOME"),
                .own_pid_namespace = link_target(root + "/proc/self/ns/pid") != kFirstPidNamespace};
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) system.cpus = CPU_COUNT(&cpus);
  struct statvfs shm {};
  if (statvfs((root + "/dev/shm").c_str(), &shm) == 0) {
    system.shm_bytes = static_cast<int64_t>(shm.f_blocks * shm.f_frsize);
    system.shm_free = static_cast<int64_t>(shm.f_bavail * shm.f_frsize);
  }
  struct statvfs tmp {};
  if (statvfs((root + "/tmp").c_str(), &tmp) == 0 && tmp.f_blocks > 0 && (tmp.f_flag & ST_RDONLY) == 0) {
    const bool has_inodes = tmp.f_files == 0 || tmp.f_favail > 0;
    system.tmp_free = has_inodes ? static_cast<int64_t>(tmp.f_bavail * tmp.f_frsize) : 0;
  }
  return system;
}

}  // namespace allclear
