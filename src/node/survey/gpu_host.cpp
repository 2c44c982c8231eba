#include "node/survey/gpu_host.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

constexpr const char* kNvidiaVendor = "0x10de";
constexpr const char* kDisplayClass = "0x03";
constexpr size_t kMaxXids = 64;
constexpr size_t kMaxLogBytes = size_t{64} << 20;
// Those that every CUDA process opens, on a server and on a Jetson.
constexpr std::array kDeviceFiles = {"/dev/nvidiactl",       "/dev/nvidia[0-9]*", "/dev/nvidia-uvm",
                                     "/dev/nvmap",           "/dev/nvhost-ctrl",  "/dev/nvhost-ctrl-gpu",
                                     "/dev/nvgpu/igpu0/ctrl"};

// Most systems show it to root only. Reading it takes nothing away.
std::optional<std::string> read_kernel_log(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string log;
  std::array<char, 8192> record{};
  for (ssize_t length = 0; log.size() < kMaxLogBytes;) {
    length = read(file.get(), record.data(), record.size());
    if (length == 0 || (length < 0 && errno != EPIPE)) break;  // EPIPE: records were overwritten meanwhile.
    log.append(record.data(), static_cast<size_t>(std::max<ssize_t>(length, 0)));
  }
  return log;
}

void find_forbidden(const std::string& root, const char* pattern, GpuSurvey& survey) {
  for (const std::string& path : glob_paths(glob_escape(root) + pattern)) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || access(path.c_str(), R_OK | W_OK) == 0 || errno != EACCES)
      continue;
    const group* owners = getgrgid(status.st_gid);
    survey.forbidden.push_back({path.substr(root.size()), owners != nullptr ? owners->gr_name : ""});
  }
}

// One that vfio-pci or the like holds is meant for a virtual machine.
Strings gpus_without_module(const std::string& root) {
  Strings addresses;
  for (const std::string& path : glob_paths(glob_escape(root) + "/sys/bus/pci/devices/*")) {
    const bool is_gpu = read_value(path + "/vendor").value_or("") == kNvidiaVendor &&
                        read_value(path + "/class").value_or("").starts_with(kDisplayClass);
    const std::string driver = link_target(path + "/driver");
    if (is_gpu && (driver.empty() || base_name(driver) == "nouveau")) addresses.push_back(base_name(path));
  }
  return addresses;
}

}  // namespace

// "4,1203,86400123456,-;NVRM: Xid (PCI:0000:3b:00): 79, pid=...". With MIG, " GPU-I:05" follows the address.
std::vector<Xid> find_xids(std::string_view log, double uptime_seconds) {
  std::vector<Xid> xids;
  for (const std::string& line : lines(log)) {
    const std::string_view text = after(line, ";NVRM: Xid (");
    if (text.empty()) continue;
    const Strings header = split(line.substr(0, line.find(';')), ",");
    const Strings rest = split(after(text, "): "), ", ");
    const auto number = parse_integer(rest.empty() ? "" : rest[0]);
    if (header.size() < 3 || !number) continue;
    const std::string_view device = text.substr(0, text.find_first_of(" )"));
    const Xid xid{
        .device = lower(device.starts_with("PCI:") ? device.substr(4) : device),
        .number = static_cast<int>(*number),
        .age_seconds = uptime_seconds - static_cast<double>(parse_integer(header[2]).value_or(0)) / 1e6,
        .called_fatal = contains(text, " Fatal ")};
    std::erase_if(xids, [&](const Xid& earlier) {
      return earlier.device == xid.device && earlier.number == xid.number &&
             earlier.called_fatal == xid.called_fatal;
    });
    if (xids.size() < kMaxXids) xids.push_back(xid);
  }
  return xids;
}

void read_gpu_host(const std::string& root, GpuSurvey& survey) {
  if (survey.vendor == GpuVendor::amd) {
    // Without ROCm, as on a desktop, nobody means to compute on it.
    if (!survey.runtime.empty()) find_forbidden(root, "/dev/kfd", survey);
    return;
  }
  const auto version = read_file(root + "/proc/driver/nvidia/version");
  survey.module_version = find_version(version.value_or(""));
  if (!version && !survey.driver_installed) return;
  if (!version) survey.without_module = gpus_without_module(root);
  survey.peer_memory_module = exists(root + "/sys/module/nvidia_peermem/version") ||
                              exists(root + "/sys/kernel/mm/memory_peers/nv_mem/version") ||
                              exists(root + "/sys/kernel/mm/memory_peers/nv_mem_nc/version");
  for (const char* pattern : kDeviceFiles) find_forbidden(root, pattern, survey);
  if (const auto log = read_kernel_log(root + "/dev/kmsg")) survey.xids = find_xids(*log, now());
}

}  // namespace allclear
