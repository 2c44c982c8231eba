#include "probe/gpus.h"

#include "probe/cuda_driver.h"
#include "probe/pci.h"

namespace allclear {
namespace {

// CUdevice_attribute in cuda.h.
constexpr int kIntegrated = 18;
constexpr int kComputeMode = 20;
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;
constexpr int kVirtualMemory = 102;
constexpr int kGpuDirectRdma = 116;
constexpr int kDmaBuf = 124;

constexpr unsigned kMostNvlinks = 18;

// nvmlMemory_t and nvmlProcessInfo_v2_t in nvml.h.
struct NvmlMemory {
  uint64_t total, free, used;
};
struct NvmlProcess {
  unsigned pid;
  uint64_t bytes;
  unsigned gpu_instance, compute_instance;
};

struct NvmlFabric {
  std::array<char, 16> cluster;
  int status;
  unsigned clique;
  unsigned char state;
};

using TextBuffer = std::array<char, 256>;
constexpr int kTextSize = sizeof(TextBuffer) - 1;

Gpu describe_device(const CudaDriver& cuda, int device, const std::string& root) {
  const auto attribute = [&](int which) {
    int value = 0;
    return cuda.call("cuDeviceGetAttribute", &value, which, device) ? std::optional(value) : std::nullopt;
  };
  const auto flag = [&](int which) {
    const auto value = attribute(which);
    return value ? std::optional(*value != 0) : std::nullopt;
  };
  const auto text = [&](const char* function) {
    TextBuffer buffer{};
    return std::string(cuda.call(function, buffer.data(), kTextSize, device) ? buffer.data() : "");
  };
  Gpu gpu{.name = text("cuDeviceGetName"),
          .bus_id = lower(text("cuDeviceGetPCIBusId")),
          .integrated = flag(kIntegrated),
          .virtual_memory = flag(kVirtualMemory),
          .gpudirect_rdma = flag(kGpuDirectRdma),
          .dma_buf = flag(kDmaBuf),
          .compute_mode = attribute(kComputeMode)};
  if (const auto major = attribute(kCapabilityMajor)) {
    gpu.compute_capability = *major * 10 + attribute(kCapabilityMinor).value_or(0);
  }
  if (size_t bytes = 0; cuda.call("cuDeviceTotalMem_v2", &bytes, device))
    gpu.memory_bytes = static_cast<int64_t>(bytes);
  if (!gpu.bus_id.empty()) gpu.pci = read_pci_device(root + "/sys/bus/pci/devices/" + gpu.bus_id);
  return gpu;
}

Status ask_cuda(const std::string& root, GpuSurvey& survey) {
  const auto cuda = CudaDriver::open();
  if (!cuda) return cuda.error();
  survey.driver_installed = true;
  if (int version = 0; cuda->call("cuDriverGetVersion", &version)) {
    survey.cuda_version = fmt::format("{}.{}", version / 1000, version % 1000 / 10);
  }
  int count = 0;
  survey.error_code = cuda->library().call("cuInit", 0U);
  Status status = cuda->check("cuInit", survey.error_code);
  if (status) status = cuda->call("cuDeviceGetCount", &count);
  for (int index = 0, device = 0; status && index < count; ++index) {
    status = cuda->call("cuDeviceGet", &device, index);
    if (status) survey.devices.push_back(describe_device(*cuda, device, root));
  }
  return status;
}

std::optional<std::vector<GpuProcess>> list_gpu_processes(const SharedLibrary& nvml, const char* function,
                                                          void* device) {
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
  constexpr int uncorrected = 1;
  constexpr int since_load = 0;
  constexpr int core_sensor = 0;
  GpuHealth health;
  uint64_t large = 0;
  std::array<unsigned, 4> small{};
  if (nvml.call("nvmlDeviceGetTotalEccErrors", device, uncorrected, since_load, &large) == 0)
    health.uncorrected_errors = large;
  if (nvml.call("nvmlDeviceGetCurrentClocksThrottleReasons", device, &large) == 0)
    health.slowdown_reasons = large;
  if (nvml.call("nvmlDeviceGetTemperature", device, core_sensor, small.data()) == 0)
    health.celsius = small[0];
  if (nvml.call("nvmlDeviceGetEnforcedPowerLimit", device, small.data()) == 0)
    health.power_limit_watts = small[0] / 1000;
  if (nvml.call("nvmlDeviceGetPowerManagementDefaultLimit", device, small.data()) == 0)
    health.default_power_watts = small[0] / 1000;
  if (nvml.call("nvmlDeviceGetRemappedRows", device, small.data(), &small[1], &small[2], &small[3]) == 0) {
    health.remapping_pending = small[2] != 0;
    health.remapping_failed = small[3] != 0;
  }
  if (NvmlFabric fabric{}; nvml.call("nvmlDeviceGetGpuFabricInfo", device, &fabric) == 0) {
    health.fabric_state = fabric.state;
    health.fabric_status = fabric.status;
  }
  return health;
}

// Also those that CUDA hides or has lost.
void count_devices(const SharedLibrary& nvml, GpuSurvey& survey) {
  unsigned count = 0;
  if (nvml.call("nvmlDeviceGetCount_v2", &count) == 0) survey.nvml_count = count;
  void* device = nullptr;
  for (unsigned index = 0; index < count && survey.nvml_code == 0; ++index)
    survey.nvml_code = nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &device);
}

// NVML numbers devices its own way, so they are matched by bus id. On unified memory most queries are
// unsupported.
Status ask_nvml(GpuSurvey& survey) {
  const auto nvml = SharedLibrary::open("libnvidia-ml.so.1");
  if (!nvml) return nvml.error();
  if (const int code = nvml->call("nvmlInit_v2"); code != 0) {
    survey.nvml_code = code;
    auto* describe = nvml->find<const char*(int)>("nvmlErrorString");
    return Error{
        fmt::format("nvmlInit failed with {} ({})", code, describe != nullptr ? describe(code) : "unknown")};
  }
  TextBuffer version{};
  if (nvml->call("nvmlSystemGetDriverVersion", version.data(), unsigned{kTextSize}) == 0) {
    survey.driver_version = version.data();
  }
  count_devices(*nvml, survey);
  for (Gpu& gpu : survey.devices) {
    void* device = nullptr;
    if (nvml->call("nvmlDeviceGetHandleByPciBusId_v2", gpu.bus_id.c_str(), &device) != 0) continue;
    if (NvmlMemory memory{}; nvml->call("nvmlDeviceGetMemoryInfo", device, &memory) == 0) {
      gpu.free_bytes = static_cast<int64_t>(memory.free);
    }
    if (unsigned current = 0, pending = 0;
        nvml->call("nvmlDeviceGetMigMode", device, &current, &pending) == 0) {
      gpu.mig = current == 1;
    }
    gpu.processes = list_gpu_processes(*nvml, "nvmlDeviceGetComputeRunningProcesses_v3", device);
    const auto desktop = list_gpu_processes(*nvml, "nvmlDeviceGetGraphicsRunningProcesses_v3", device);
    for (const GpuProcess& process : desktop.value_or(std::vector<GpuProcess>{}))
      gpu.graphics_bytes += process.bytes.value_or(0);
    gpu.health = read_health(*nvml, device);
    for (unsigned link = 0, active = 0; link < kMostNvlinks; ++link) {
      if (nvml->call("nvmlDeviceGetNvLinkState", device, link, &active) == 0)
        gpu.nvlinks = gpu.nvlinks.value_or(0) + (active == 1 ? 1 : 0);
    }
  }
  return Done{};
}

}  // namespace

GpuSurvey survey_gpus(const std::string& root) {
  GpuSurvey survey;
  if (const Status cuda = ask_cuda(root, survey); !cuda) survey.error = cuda.error().message;
  if (const Status nvml = ask_nvml(survey); !nvml) survey.nvml_error = nvml.error().message;
  return survey;
}

}  // namespace allclear
