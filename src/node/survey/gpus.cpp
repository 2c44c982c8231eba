#include "node/survey/gpus.h"

#include "base/files.h"
#include "base/lists.h"
#include "node/devices/cuda/cuda_driver.h"
#include "node/devices/cuda/nvml_api.h"
#include "node/survey/amd_gpus.h"
#include "node/survey/pci.h"

namespace allclear {
namespace {

using TextBuffer = std::array<char, 256>;
constexpr int kTextSize = sizeof(TextBuffer) - 1;

Gpu describe_device(const CudaDriver& cuda, int device, const std::string& root) {
  const auto attribute = [&](int which) {
    int value = 0;
    return cuda.call(kCuDeviceGetAttribute, &value, which, device) ? std::optional(value) : std::nullopt;
  };
  const auto flag = [&](int which) {
    const auto value = attribute(which);
    return value ? std::optional(*value != 0) : std::nullopt;
  };
  const auto text = [&](auto function) {
    TextBuffer buffer{};
    return std::string(cuda.call(function, buffer.data(), kTextSize, device) ? buffer.data() : "");
  };
  Gpu gpu{.name = text(kCuDeviceGetName),
          .bus_id = lower(text(kCuDeviceGetPCIBusId)),
          .integrated = flag(kCudaIntegrated),
          .virtual_memory = flag(kCudaVirtualMemory),
          .gpudirect_rdma = flag(kCudaGpuDirectRdma),
          .dma_buf = flag(kCudaDmaBuf),
          .compute_mode = attribute(kCudaComputeMode)};
  if (const auto major = attribute(kCudaCapabilityMajor)) {
    gpu.compute_capability = *major * 10 + attribute(kCudaCapabilityMinor).value_or(0);
  }
  if (size_t bytes = 0; cuda.call(kCuDeviceTotalMem, &bytes, device))
    gpu.memory_bytes = static_cast<int64_t>(bytes);
  if (!gpu.bus_id.empty()) gpu.pci = read_pci_device(root + "/sys/bus/pci/devices/" + gpu.bus_id);
  return gpu;
}

Status ask_cuda(const std::string& root, GpuSurvey& survey) {
  const auto cuda = CudaDriver::open();
  if (!cuda) return cuda.error();
  survey.driver_installed = true;
  if (int version = 0; cuda->call(kCuDriverGetVersion, &version)) {
    survey.cuda_version = fmt::format("{}.{}", version / 1000, version % 1000 / 10);
  }
  int count = 0;
  survey.error_code = cuda->library().call(kCuInit, 0);
  Status status = cuda->check("cuInit", survey.error_code);
  if (status) status = cuda->call(kCuDeviceGetCount, &count);
  for (int index = 0, device = 0; status && index < count; ++index) {
    status = cuda->call(kCuDeviceGet, &device, index);
    if (status) survey.devices.push_back(describe_device(*cuda, device, root));
  }
  return status;
}

std::optional<std::vector<GpuProcess>> list_gpu_processes(
    const SharedLibrary& nvml, decltype(kNvmlDeviceGetComputeRunningProcesses) function, void* device) {
  std::vector<NvmlProcess> found(1024);
  auto count = static_cast<unsigned>(found.size());
  if (nvml.call(function, device, &count, found.data()) != 0) return std::nullopt;
  found.resize(count);
  std::vector<GpuProcess> processes;
  for (const NvmlProcess& process : found) {
    processes.push_back({.pid = static_cast<int>(process.pid)});
    if (process.bytes != ~uint64_t{0}) processes.back().bytes = static_cast<int64_t>(process.bytes);
  }
  return processes;
}

GpuHealth read_health(const SharedLibrary& nvml, void* device) {
  GpuHealth health;
  if (uint64_t count = 0; nvml.call(kNvmlDeviceGetTotalEccErrors, device, kNvmlUncorrectedErrors,
                                    kNvmlSinceDriverLoad, &count) == 0) {
    health.uncorrected_errors = count;
  }
  if (uint64_t reasons = 0; nvml.call(kNvmlDeviceGetCurrentClocksThrottleReasons, device, &reasons) == 0) {
    health.slowdown_reasons = reasons;
  }
  if (unsigned celsius = 0; nvml.call(kNvmlDeviceGetTemperature, device, kNvmlCoreSensor, &celsius) == 0) {
    health.celsius = celsius;
  }
  unsigned milliwatts = 0;
  if (nvml.call(kNvmlDeviceGetEnforcedPowerLimit, device, &milliwatts) == 0) {
    health.power_limit_watts = milliwatts / 1000;
  }
  if (nvml.call(kNvmlDeviceGetPowerManagementDefaultLimit, device, &milliwatts) == 0) {
    health.default_power_watts = milliwatts / 1000;
  }
  unsigned corrected = 0;
  unsigned uncorrected = 0;
  unsigned pending = 0;
  unsigned failed = 0;
  if (nvml.call(kNvmlDeviceGetRemappedRows, device, &corrected, &uncorrected, &pending, &failed) == 0) {
    health.remapping_pending = pending != 0;
    health.remapping_failed = failed != 0;
  }
  return health;
}

// Where NVLink ends at the node, the cluster's UUID is zero.
void read_fabric(const SharedLibrary& nvml, void* device, Gpu& gpu) {
  constexpr size_t telling_bytes = 4;
  NvmlFabric fabric{};
  if (nvml.call(kNvmlDeviceGetGpuFabricInfo, device, &fabric) != 0) return;
  gpu.health.fabric_state = fabric.state;
  gpu.health.fabric_status = fabric.status;
  const bool has_cluster = any(fabric.cluster, [](char byte) { return byte != 0; });
  if (fabric.state == kFabricJoined && has_cluster)
    gpu.domain = NvlinkDomain{to_hex({fabric.cluster.data(), telling_bytes}), fabric.clique};
}

void read_device_state(const SharedLibrary& nvml, void* device, Gpu& gpu) {
  if (NvmlMemory memory{}; nvml.call(kNvmlDeviceGetMemoryInfo, device, &memory) == 0) {
    gpu.free_bytes = static_cast<int64_t>(memory.free);
  }
  if (unsigned current = 0, pending = 0; nvml.call(kNvmlDeviceGetMigMode, device, &current, &pending) == 0) {
    gpu.mig = current == 1;
  }
  gpu.processes = list_gpu_processes(nvml, kNvmlDeviceGetComputeRunningProcesses, device);
  const auto desktop = list_gpu_processes(nvml, kNvmlDeviceGetGraphicsRunningProcesses, device);
  for (const GpuProcess& process : desktop.value_or(std::vector<GpuProcess>{}))
    gpu.graphics_bytes += process.bytes.value_or(0);
  gpu.health = read_health(nvml, device);
  read_fabric(nvml, device, gpu);
  for (unsigned link = 0, active = 0; link < kNvmlMaxLinks; ++link) {
    if (nvml.call(kNvmlDeviceGetNvLinkState, device, link, &active) == 0)
      gpu.nvlinks = gpu.nvlinks.value_or(0) + (active == 1 ? 1 : 0);
  }
}

// Also those that CUDA hides or has lost.
void count_devices(const SharedLibrary& nvml, GpuSurvey& survey) {
  unsigned count = 0;
  if (nvml.call(kNvmlDeviceGetCount, &count) == 0) survey.nvml_count = count;
  void* device = nullptr;
  for (unsigned index = 0; index < count && survey.nvml_code == 0; ++index)
    survey.nvml_code = nvml.call(kNvmlDeviceGetHandleByIndex, index, &device);
}

// NVML numbers devices its own way, so they are matched by bus id. On unified memory most queries are
// unsupported.
Status ask_nvml(GpuSurvey& survey) {
  const auto nvml = SharedLibrary::open("libnvidia-ml.so.1");
  if (!nvml) return nvml.error();
  if (const int code = nvml->call(kNvmlInit); code != 0) {
    survey.nvml_code = code;
    auto* describe = nvml->find(kNvmlErrorString);
    return Error{
        fmt::format("nvmlInit failed with {} ({})", code, describe != nullptr ? describe(code) : "unknown")};
  }
  TextBuffer version{};
  if (nvml->call(kNvmlSystemGetDriverVersion, version.data(), kTextSize) == 0) {
    survey.driver_version = version.data();
  }
  count_devices(*nvml, survey);
  for (Gpu& gpu : survey.devices) {
    void* device = nullptr;
    if (nvml->call(kNvmlDeviceGetHandleByPciBusId, gpu.bus_id.c_str(), &device) != 0) continue;
    read_device_state(*nvml, device, gpu);
  }
  return Done{};
}

}  // namespace

GpuSurvey survey_gpus(const std::string& root, const Environment& environment) {
  GpuSurvey survey;
  if (const Status cuda = ask_cuda(root, survey); !cuda) survey.error = cuda.error().message;
  if (const Status nvml = ask_nvml(survey); !nvml) survey.nvml_error = nvml.error().message;
  // Beside NVIDIA's GPUs, even ones that fail, AMD's is the one in the CPU.
  if (!survey.devices.empty() || exists(root + "/proc/driver/nvidia")) return survey;
  return survey_amd_gpus(root, environment).value_or(survey);
}

std::vector<PciDevice> read_gpu_places(const std::string& root) {
  std::vector<PciDevice> places;
  for (const char* driver : {"nvidia", "amdgpu"}) {
    for (const std::string& path :
         glob_paths(fmt::format("{}/sys/bus/pci/drivers/{}/*:*", glob_escape(root), driver))) {
      if (const auto place = read_pci_device(path)) places.push_back(*place);
    }
    if (!places.empty()) break;
  }
  return places;
}

}  // namespace allclear
