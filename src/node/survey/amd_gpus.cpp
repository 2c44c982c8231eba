#include "node/survey/amd_gpus.h"

#include <fmt/core.h>

#include <map>

#include "base/files.h"
#include "base/lists.h"
#include "node/devices/rocm/hip_accelerator.h"
#include "node/devices/rocm/hip_api.h"
#include "node/survey/libraries.h"
#include "node/survey/pci.h"

namespace allclear {
namespace {

constexpr const char* kKfd = "/sys/class/kfd/kfd";
constexpr int64_t kXgmiLink = 11;
// MI300 and MI350. On older boards, the GPUs differ in their links by design.
constexpr std::array<int64_t, 2> kFullMeshTargets = {90402, 90500};

// "name number" on each line, or "name: number". One that is absent reads as 0.
using Properties = std::map<std::string, int64_t>;

Properties read_properties(const std::string& path) {
  Properties properties;
  for (const std::string& line : lines(read_file(path).value_or(""))) {
    const Strings parts = split(line, ": ");
    if (parts.size() == 2) properties[parts[0]] = parse_integer(parts[1]).value_or(0);
  }
  return properties;
}

// A GPU, or a partition of one, as the kernel's driver lists it.
struct KfdGpu {
  std::string directory;
  std::string slot;  // 0000:05:00, as partitions differ in the function.
  int64_t target = 0;
};

std::vector<KfdGpu> list_kfd_gpus(const std::string& root) {
  std::vector<KfdGpu> gpus;
  for (const std::string& directory : glob_paths(glob_escape(root + kKfd) + "/topology/nodes/*")) {
    Properties properties = read_properties(directory + "/properties");
    if (properties["simd_count"] == 0) continue;
    const int64_t location = properties["location_id"];
    const std::string slot =
        fmt::format("{:04x}:{:02x}:{:02x}", properties["domain"], location >> 8 & 0xFF, location >> 3 & 0x1F);
    gpus.push_back({directory, slot, properties["gfx_target_version"]});
  }
  return gpus;
}

void read_xgmi_links(const KfdGpu& listed, Gpu& gpu) {
  gpu.nvlinks = 0;
  for (const std::string& path : glob_paths(glob_escape(listed.directory) + "/io_links/*/properties")) {
    Properties link = read_properties(path);
    if (link["type"] != kXgmiLink) continue;
    ++*gpu.nvlinks;
    const int64_t megabytes = link["max_bandwidth"];
    if (megabytes > 0) gpu.link_gigabytes = static_cast<double>(megabytes) / 1000;
  }
}

std::vector<GpuProcess> list_kfd_processes(const std::string& root, const KfdGpu& listed) {
  const std::string file = "vram_" + read_value(listed.directory + "/gpu_id").value_or("");
  std::vector<GpuProcess> processes;
  for (const std::string& name : list_directory(root + kKfd + "/proc")) {
    const auto pid = parse_integer(name);
    const int64_t bytes = read_integer(fmt::format("{}{}/proc/{}/{}", root, kKfd, name, file)).value_or(0);
    if (pid && bytes > 0) processes.push_back({static_cast<int>(*pid), bytes});
  }
  return processes;
}

// Not xgmi_error: reading that resets it.
void add_what_sysfs_knows(const std::string& root, const std::vector<KfdGpu>& all_listed, Gpu& gpu) {
  const auto listed =
      filtered(all_listed, [&](const KfdGpu& each) { return gpu.bus_id.starts_with(each.slot); });
  if (listed.empty()) return;
  const std::string device = root + "/sys/bus/pci/devices/" + listed[0].slot + ".0";
  gpu.pci = read_pci_device(device);
  const auto used = read_integer(device + "/mem_info_vram_used");
  if (used && gpu.memory_bytes) gpu.free_bytes = std::max<int64_t>(*gpu.memory_bytes - *used, 0);
  Properties errors = read_properties(device + "/ras/umc_err_count");
  if (errors.contains("ue")) gpu.health.uncorrected_errors = errors["ue"];
  gpu.processes.emplace();
  for (const KfdGpu& partition : listed) append(*gpu.processes, list_kfd_processes(root, partition));
  if (listed.size() == 1 && has(kFullMeshTargets, listed[0].target)) read_xgmi_links(listed[0], gpu);
}

// PyTorch's wheels bring a copy without a version in its name.
Result<SharedLibrary> find_hip(const Environment& environment) {
  Error problem{"there is no libamdhip64.so"};
  for (const std::string& directory : library_directories(environment)) {
    for (const char* file : {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"}) {
      const std::string path = directory.empty() ? file : directory + "/" + file;
      auto hip = SharedLibrary::open(path);
      if (hip) return hip;
      if (!SharedLibrary::is_absent(path, hip.error())) problem = hip.error();
    }
  }
  return problem;
}

Gpu describe_hip_device(const SharedLibrary& hip, int device) {
  const auto text = [&](auto function) {
    std::array<char, 256> buffer{};
    (void)hip.call(function, buffer.data(), buffer.size() - 1, device);
    return std::string(buffer.data());
  };
  Gpu gpu{.name = text(kHipDeviceGetName), .bus_id = lower(text(kHipDeviceGetPCIBusId))};
  if (size_t bytes = 0; hip.call(kHipDeviceTotalMem, &bytes, device) == 0)
    gpu.memory_bytes = static_cast<int64_t>(bytes);
  if (int flag = 0; hip.call(kHipDeviceGetAttribute, &flag, kHipIntegrated, device) == 0)
    gpu.integrated = flag != 0;
  return gpu;
}

Status ask_hip(const Environment& environment, GpuSurvey& survey) {
  const auto hip = find_hip(environment);
  if (!hip) return hip.error();
  survey.runtime = hip->path();
  int count = 0;
  // Without a device, hipInit's error differs between versions, and this one's doesn't.
  (void)hip->call(kHipInit, 0);
  const int code = hip->call(kHipGetDeviceCount, &count);
  for (int device = 0; code == 0 && device < count; ++device)
    survey.devices.push_back(describe_hip_device(*hip, device));
  return check_hip(*hip, kHipGetDeviceCount.name, code);
}

}  // namespace

std::optional<GpuSurvey> survey_amd_gpus(const std::string& root, const Environment& environment) {
  const std::vector<KfdGpu> listed = list_kfd_gpus(root);
  if (listed.empty()) return std::nullopt;
  GpuSurvey survey{.driver_installed = true,
                   .driver_version = read_value(root + "/sys/module/amdgpu/version").value_or(""),
                   .nvml_count = static_cast<int>(listed.size()),
                   .vendor = GpuVendor::amd};
  if (const Status asked = ask_hip(environment, survey); !asked) survey.error = asked.error().message;
  for (Gpu& gpu : survey.devices) add_what_sysfs_knows(root, listed, gpu);
  return survey;
}

}  // namespace allclear
