#include "node/processes/processes.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <set>
#include <thread>

#include "base/files.h"
#include "base/lists.h"
#include "node/processes/launchers.h"

namespace allclear {
namespace {

// Ascend's library closes /dev/davinciN at once, and keeps /dev/davinci_manager open.
constexpr std::array kDevices = {"/dev/nvidia", "/dev/nvhost-", "/dev/nvgpu/",   "/dev/dxg",
                                 "/dev/kfd",    "/dev/davinci", "/dev/vdavinci", "/dev/infiniband/uverbs"};
constexpr std::array kLibraryFiles = {"nccl-",   "vader_segment", "sm_segment", "ucx_shm",
                                      "psm",     "mpich_sh",      "torch_",     "cuda.shm",
                                      "nvshmem", "hccl",          "__KMP_",     "sem.mp-"};

constexpr std::chrono::milliseconds kBetweenLooks{100};

// The defaults of PyTorch's store, torchrun's rendezvous, NCCL's RAS, and HCCL's 32 ports.
bool is_rendezvous_port(int port) {
  return port == 29500 || port == 29400 || port == 28028 || (port >= 60000 && port < 60032);
}

std::string user_with(uid_t uid) {
  const passwd* entry = getpwuid(uid);
  return entry != nullptr ? entry->pw_name : std::to_string(uid);
}

bool made_within([[maybe_unused]] const std::string& path, [[maybe_unused]] double seconds) {
#ifdef STATX_BTIME
  struct statx status {};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) != 0 ||
      (status.stx_mask & STATX_BTIME) == 0)
    return false;
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return static_cast<double>(time.tv_sec - status.stx_btime.tv_sec) +
             (static_cast<double>(time.tv_nsec) - status.stx_btime.tv_nsec) * 1e-9 <=
         seconds;
#else
  return false;
#endif
}

// The link's own mode tells how the file was opened.
bool is_open_to_read_and_write(pid_t pid, int descriptor) {
  constexpr mode_t kBoth = S_IRUSR | S_IWUSR;
  struct stat link {};
  return lstat(fmt::format("/proc/{}/fd/{}", pid, descriptor).c_str(), &link) == 0 &&
         (link.st_mode & kBoth) == kBoth;
}

// Theirs: what they both read and write, if it is named as a communication library names its own, or was made
// during their life and is mapped. A data set that they only read, or a log that they write, is not,
// whatever its name.
Strings own_shared_memory(const ProcessDetails& process) {
  Strings files;
  const auto consider = [&](const std::string& path, bool is_mapped) {
    struct stat status {};
    if (directory_of(path) != "/dev/shm" || lstat(path.c_str(), &status) != 0 || status.st_uid != process.uid)
      return;
    const bool by_name =
        any(kLibraryFiles, [&](const char* prefix) { return base_name(path).starts_with(prefix); });
    if (by_name || (is_mapped && made_within(path, seconds_since_start(process.entry))))
      add_once(files, path);
  };
  // In a container with a /dev/shm of its own, the same names would be other files.
  struct stat ours {};
  struct stat theirs {};
  const std::string seen_by_it = fmt::format("/proc/{}/root/dev/shm", process.entry.pid);
  if (stat("/dev/shm", &ours) != 0 || stat(seen_by_it.c_str(), &theirs) != 0 || ours.st_dev != theirs.st_dev)
    return files;
  for (const Region& region : read_regions(process.entry.pid)) {
    if (region.shared && region.writable) consider(region.path, true);
  }
  for (const auto& [descriptor, path] : process.open_files) {
    if (is_open_to_read_and_write(process.entry.pid, descriptor)) consider(path, false);
  }
  return files;
}

// The script or module that an interpreter runs, or "". An editor's argument is none.
std::string script_of(const ProcessDetails& process) {
  const bool is_python = process.executable.starts_with("python");
  if (!is_python && !has(std::array{"bash", "sh", "dash", "zsh", "perl", "julia"}, process.executable))
    return "";
  for (size_t i = 1; i < process.arguments.size(); ++i) {
    const std::string& word = process.arguments[i];
    if (word == "-c") break;
    if (!word.starts_with('-')) return base_name(word);
    if (is_python && (word == "-W" || word == "-X")) ++i;
  }
  return "";
}

bool is_called(const ProcessDetails& process, const std::string& name) {
  constexpr size_t kKernelNameBytes = 15;  // A name this long may have been cut.
  if (name == "ray" && is_part_of_ray(process)) return true;
  const std::string script = script_of(process);
  if (name == "torchrun" && (script == "torch.distributed.run" || script == "torch.distributed.launch"))
    return true;
  return process.executable == name || script == name ||
         (name.size() < kKernelNameBytes && process.entry.name == name) ||
         (!process.arguments.empty() && base_name(process.arguments[0]) == name);
}

// Whether a detached process keeps what its dead job had: a device beside that job's orphaned ranks, or the
// port that the job met on, with nobody left to talk to. A daemon's workers, which have a parent, are not
// judged so.
bool blocks_dead_job(const ProcessDetails& process, const JobProcess& found, bool has_orphaned_ranks,
                     bool has_parent) {
  if (has_orphaned_ranks && !found.devices.empty()) return true;
  const auto own_port = parse_integer(value_in(process.environment, "MASTER_PORT"));
  const bool holds_port =
      any(found.ports, [&](int port) { return port == own_port || is_rendezvous_port(port); });
  const bool is_connected = any(
      process.sockets, [](const TcpSocket& socket) { return socket.state == TcpSocket::State::connected; });
  return holds_port && !is_connected && !has_parent;
}

JobProcess describe(const ProcessDetails& process, const Lineage& lineage, const ProcessRequest& request) {
  JobProcess result{
      .pid = process.entry.pid,
      .start_ticks = process.entry.start_ticks,
      .name = process.executable.starts_with(process.entry.name) ? process.executable : process.entry.name,
      .age_seconds = seconds_since_start(process.entry),
      .role = lineage.role,
      .launcher = lineage.launcher,
      .launcher_state = lineage.state,
      .evidence = lineage.evidence,
      .serves_sessions = serves_sessions(process) || process.entry.pid == 1,
      .matches = filtered(request.names, [&](const std::string& name) { return is_called(process, name); })};
  result.named = !result.matches.empty();
  result.cpu_share = ticks_to_seconds(process.entry.cpu_ticks) / std::max(result.age_seconds, 0.01);
  for (const auto& file : process.open_files) {
    if (any(kDevices, [&](const char* prefix) { return file.second.starts_with(prefix); }))
      add_once(result.devices, file.second);
  }
  const bool of_a_job = lineage.role == ProcessRole::rank || result.named;
  const auto own_port = parse_integer(value_in(process.environment, "MASTER_PORT"));
  for (const TcpSocket& socket : process.sockets) {
    const bool matters = of_a_job || has(request.ports, socket.local_port) ||
                         is_rendezvous_port(socket.local_port) || socket.local_port == own_port;
    if (socket.state == TcpSocket::State::listening && matters) add_once(result.ports, socket.local_port);
  }
  return result;
}

// This task, all above it up to init, and all else that its agent and controller have started.
std::set<pid_t> own_processes(const std::vector<ProcessEntry>& table) {
  std::set<pid_t> own;
  for (auto entry = read_process(getpid()); entry && own.insert(entry->pid).second;
       entry = read_process(entry->parent)) {
    if (entry->name != "allclear") continue;
    for (const ProcessEntry& below : descendants_of(entry->pid, table)) own.insert(below.pid);
  }
  return own;
}

ProcessSurvey look_at_processes(const ProcessRequest& request) {
  const std::vector<ProcessEntry> table = list_processes();
  std::map<std::string, TcpTable> tcp_tables;
  std::map<pid_t, ProcessDetails> processes;
  for (const ProcessEntry& entry : table) {
    if (entry.state != 'Z') processes.emplace(entry.pid, read_details(entry, tcp_tables));
  }
  const LauncherTracer tracer(processes, tcp_tables, link_target("/proc/self/ns/pid"));
  const std::set<pid_t> own = own_processes(table);

  std::map<pid_t, Lineage> lineages;
  std::set<std::string> jobs_with_orphans;
  for (const auto& [pid, process] : processes) {
    if (own.contains(pid)) continue;
    const Lineage lineage = tracer.trace(process);
    lineages[pid] = lineage;
    if (lineage.state == LauncherState::gone && !lineage.detached) jobs_with_orphans.insert(lineage.job);
  }

  ProcessSurvey survey;
  for (const auto& [pid, process] : processes) {
    const bool kernel_thread = process.arguments.empty();
    if (own.contains(pid) || kernel_thread) continue;
    if (!process.readable && process.uid != geteuid() && process.uid != 0) ++survey.unreadable;
    const Lineage& lineage = lineages.at(pid);
    JobProcess found = describe(process, lineage, request);
    const bool has_parent =
        lineages.contains(process.entry.parent) && lineages.at(process.entry.parent).detached;
    found.detached = lineage.detached &&
                     !blocks_dead_job(process, found, jobs_with_orphans.contains(lineage.job), has_parent);
    if (found.role == ProcessRole::other && !found.named && found.devices.empty() && found.ports.empty())
      continue;
    found.user = user_with(process.uid);
    if (found.named || (found.launcher_state == LauncherState::gone && !found.detached))
      found.shared_memory = own_shared_memory(process);
    survey.processes.push_back(std::move(found));
  }
  return survey;
}

bool is_orphaned(const JobProcess& process) { return process.launcher_state == LauncherState::gone; }

}  // namespace

ProcessSurvey spare_disputed_orphans(const ProcessSurvey& earlier, ProcessSurvey survey) {
  for (JobProcess& process : survey.processes) {
    const JobProcess* before = first(earlier.processes, [&](const JobProcess& each) {
      return each.pid == process.pid && each.start_ticks == process.start_ticks;
    });
    if (is_orphaned(process) && before != nullptr && !is_orphaned(*before)) process = *before;
  }
  return survey;
}

ProcessSurvey survey_processes(const ProcessRequest& request) {
  ProcessSurvey earlier = look_at_processes(request);
  if (!any(earlier.processes, is_orphaned)) return earlier;
  std::this_thread::sleep_for(kBetweenLooks);
  return spare_disputed_orphans(earlier, look_at_processes(request));
}

Status run_processes_task(Control& control) {
  const auto request = control.receive<ProcessRequest>();
  if (!request) return request.error();
  return control.send(survey_processes(*request));
}

}  // namespace allclear
