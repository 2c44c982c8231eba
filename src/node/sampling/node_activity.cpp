#include "node/sampling/node_activity.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/lists.h"
#include "model/secrets.h"
#include "node/devices/cuda/nvml_api.h"
#include "node/processes/process_details.h"

namespace allclear {
namespace {

constexpr std::array kTroubleCounters = {"hw_counters/local_ack_timeout_err", "hw_counters/packet_seq_err",
                                         "counters/link_downed", "counters/port_xmit_discards"};
constexpr const char* kWordsSent = "counters/port_xmit_data";
constexpr const char* kEfaBytesSent = "hw_counters/tx_bytes";
constexpr double kGpuSampleSeconds = 0.25;
constexpr size_t kMaxGpuProcesses = 256;
constexpr double kNeighbourCpus = 0.25;
constexpr size_t kMaxNeighbours = 5;
constexpr size_t kLogEndBytes = size_t{16} << 10;
constexpr size_t kMaxLogs = 64;
constexpr int kLauncherLevels = 3;

struct GpuUtilization {
  unsigned gpu, memory;
};
constexpr int kSmClock = 1;
constexpr Symbol<int(void* device, GpuUtilization* percent)> kGetUtilization{"nvmlDeviceGetUtilizationRates"};
constexpr Symbol<int(void* device, int clock, unsigned* megahertz)> kGetClock{"nvmlDeviceGetClockInfo"};
constexpr Symbol<int(void* device, int clock, unsigned* megahertz)> kGetTopClock{"nvmlDeviceGetMaxClockInfo"};

std::vector<int> gpu_pids(const SharedLibrary& nvml, void* device) {
  std::vector<NvmlProcess> processes(kMaxGpuProcesses);
  auto count = static_cast<unsigned>(processes.size());
  if (nvml.call(kNvmlDeviceGetComputeRunningProcesses, device, &count, processes.data()) != 0) return {};
  processes.resize(count);
  return mapped(processes, [](const NvmlProcess& process) { return static_cast<int>(process.pid); });
}

// Whole lines only.
std::string end_of_file(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return "";
  const auto size = static_cast<size_t>(status.st_size);
  const size_t start = size - std::min(size, kLogEndBytes);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::string text;
  lseek(file.get(), static_cast<off_t>(start), SEEK_SET);
  read_some(file.get(), text, kLogEndBytes);
  return without_secrets(start == 0 ? text : after(text, "\n"));
}

// The path under /proc, which leads there from outside a container too. Empty if there is none.
std::string output_file(pid_t pid, int descriptor) {
  for (int level = 0; level <= kLauncherLevels && pid > 1; ++level) {
    std::string path = fmt::format("/proc/{}/fd/{}", pid, descriptor);
    const std::string target = link_target(path);
    if (target.starts_with('/') && is_regular_file(path)) return path;
    if (!target.starts_with("pipe:") && !target.starts_with("/dev/pts/")) break;
    pid = read_process(pid).value_or(ProcessEntry{}).parent;
  }
  return "";
}

}  // namespace

RdmaCounters read_rdma_counters() {
  RdmaCounters counters;
  Strings names(kTroubleCounters.begin(), kTroubleCounters.end());
  append(names, {kWordsSent, kEfaBytesSent});
  for (const std::string& port : glob_paths("/sys/class/infiniband/*/ports/*")) {
    for (const std::string& name : names) {
      const std::string path = fmt::format("{}/{}", port, name);
      if (const auto count = read_integer(path)) counters[path] = *count;
    }
  }
  return counters;
}

void add_rdma_activity(const RdmaCounters& before, const RdmaCounters& later, NodeLook& look) {
  for (const auto& [path, count] : later) {
    const int64_t rise = before.contains(path) ? count - before.at(path) : 0;
    if (rise <= 0) continue;
    if (path.ends_with(kWordsSent)) {
      look.rdma_bytes += 4 * rise;
    } else if (path.ends_with(kEfaBytesSent)) {
      look.rdma_bytes += rise;
    } else {
      const std::string device = split(after(path, "infiniband/"), "/")[0];
      look.rising_counters.push_back(fmt::format("{} of {} rose by {}", base_name(path), device, rise));
    }
  }
}

std::vector<GpuActivity> watch_gpus(double seconds) {
  const Deadline end = Deadline::in(seconds - kGpuSampleSeconds);
  const auto nvml = SharedLibrary::open("libnvidia-ml.so.1");
  unsigned count = 0;
  if (!nvml || nvml->call(kNvmlInit) != 0 || nvml->call(kNvmlDeviceGetCount, &count) != 0) return {};
  std::vector<GpuActivity> gpus;
  std::vector<void*> devices;
  for (unsigned index = 0; index < count; ++index) {
    void* device = nullptr;
    if (nvml->call(kNvmlDeviceGetHandleByIndex, index, &device) != 0) continue;
    unsigned top = 0;
    (void)nvml->call(kGetTopClock, device, kSmClock, &top);
    devices.push_back(device);
    gpus.push_back({.index = static_cast<int>(index),
                    .pids = gpu_pids(*nvml, device),
                    .top_megahertz = static_cast<int>(top)});
  }
  int samples = 0;
  for (; samples == 0 || !end.passed(); ++samples) {
    usleep(static_cast<useconds_t>(kGpuSampleSeconds * 1e6));
    for (size_t i = 0; i < gpus.size(); ++i) {
      GpuUtilization percent{};
      unsigned megahertz = 0;
      (void)nvml->call(kGetUtilization, devices[i], &percent);
      (void)nvml->call(kGetClock, devices[i], kSmClock, &megahertz);
      gpus[i].busy += percent.gpu / 100.0;
      gpus[i].memory_busy += percent.memory / 100.0;
      gpus[i].megahertz += static_cast<int>(megahertz);
    }
  }
  for (GpuActivity& gpu : gpus) {
    gpu.busy /= samples;
    gpu.memory_busy /= samples;
    gpu.megahertz /= samples;
  }
  return gpus;
}

std::vector<BusyProcess> busy_neighbours(const std::vector<FoundRank>& ranks,
                                         const std::vector<ProcessEntry>& before,
                                         const std::vector<ProcessEntry>& later, double seconds) {
  std::map<pid_t, int64_t> ticks;
  for (const ProcessEntry& entry : before) ticks[entry.pid] = entry.cpu_ticks;
  for (const FoundRank& rank : ranks) {
    ticks.erase(rank.entry.pid);
    for (const ProcessEntry& child : rank.children) ticks.erase(child.pid);
  }
  std::vector<BusyProcess> busy;
  for (const ProcessEntry& entry : later) {
    if (!ticks.contains(entry.pid) || entry.name == "allclear") continue;
    const double cpus = ticks_to_seconds(entry.cpu_ticks - ticks[entry.pid]) / seconds;
    if (cpus >= kNeighbourCpus) busy.push_back({entry.pid, entry.name, cpus});
  }
  std::ranges::sort(busy, std::greater(), &BusyProcess::cpus);
  busy.resize(std::min(busy.size(), kMaxNeighbours));
  return busy;
}

std::vector<LogEnd> read_log_ends(const std::vector<FoundRank>& ranks) {
  std::vector<LogEnd> logs;
  for (const FoundRank& rank : ranks) {
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
      const std::string file = output_file(rank.entry.pid, descriptor);
      const std::string path = link_target(file);
      if (LogEnd* known = first(logs, [&](const LogEnd& log) { return log.path == path; })) {
        add_once(known->pids, rank.entry.pid);
      } else if (!file.empty() && logs.size() < kMaxLogs) {
        logs.push_back({path, {rank.entry.pid}, end_of_file(file)});
      }
    }
  }
  return logs;
}

}  // namespace allclear
