#include "base/units.h"
#include "causes/recognise.h"
#include "libraries/engines.h"
#include "rules/blame.h"
#include "rules/rules.h"

namespace allclear {
namespace {

// Of cuInit.
constexpr int kStubLibrary = 34;
// None is visible, or CUDA_VISIBLE_DEVICES names one twice. With 0, CUDA has counted none.
constexpr std::array kNoneVisible = {0, 100, 101};
constexpr int kNotReady = 802;
constexpr std::array kUnfitDriver = {803, 804};
// Of NVML.
constexpr int kNvmlSuccess = 0;
constexpr int kGpuLost = 15;
constexpr int kResetRequired = 16;
constexpr int kVersionMismatch = 18;

// Hardware, by NVIDIA's catalogue. The others are an application's, or ones that the GPU survives.
constexpr std::array kFatalXids = {48,  54,  62,  64,  74,  79,  95,  109, 110,
                                   119, 120, 136, 140, 143, 155, 156, 158};
// Hardware slowdown, heat as software and as hardware sees it, and the power brake.
constexpr int64_t kSlowdowns = 0x8 | 0x20 | 0x40 | 0x80;
// NVLink 5 reports under these numbers, and says itself whether a report is fatal.
constexpr int kFirstNvlink5Xid = 144;
constexpr int kLastNvlink5Xid = 150;
constexpr int kProhibitedMode = 2;
constexpr int64_t kMinFreeBytes = 1024 * kMiB;

bool is_fatal(const Xid& xid) {
  const bool is_of_nvlink_5 = xid.number >= kFirstNvlink5Xid && xid.number <= kLastNvlink5Xid;
  return is_of_nvlink_5 ? xid.called_fatal : has(kFatalXids, xid.number);
}

bool has_kernel_driver(const Facts& facts) { return !facts.gpus.module_version.empty(); }

struct Absence {
  Finding finding;
  std::function<Strings(const Facts&)> evidence;
};

// Why CUDA offers no GPU although there is one. The first that fits a node is its cause.
std::vector<Absence> reasons_for_absence() {
  return {
      {{.cause = "gpu-busy", .summary = "On {}, this user may not open the GPU.", .advice = "group"},
       [](const Facts& facts) {
         return mapped(facts.gpus.forbidden, [](const ForbiddenDevice& each) {
           return each.path + " is for the group " + each.group;
         });
       }},
      {{.cause = "library-missing",
        .summary = "On {}, the CUDA driver that loads is the toolkit's stub.",
        .advice = "stub"},
       [](const Facts& facts) {
         return evidence_if(facts.gpus.error_code == kStubLibrary && has_kernel_driver(facts),
                            facts.gpus.error);
       }},
      {{.cause = "driver-mismatch", .summary = "On {}, the driver's libraries don't fit its kernel module."},
       [](const Facts& facts) {
         const GpuSurvey& gpus = facts.gpus;
         return evidence_if(has(kUnfitDriver, gpus.error_code) || gpus.nvml_code == kVersionMismatch,
                            (gpus.error.empty() ? gpus.nvml_error : gpus.error) +
                                (has_kernel_driver(facts) ? "; the module is " + gpus.module_version : ""));
       }},
      {{.cause = "driver-mismatch",
        .summary = "On {}, the driver's libraries are installed, but its kernel module isn't loaded.",
        .advice = "module"},
       [](const Facts& facts) {
         const Strings& places = facts.gpus.without_module;
         return evidence_if(!places.empty(), "NVIDIA's module doesn't hold the GPU at " + listed(places));
       }},
      {{.cause = "fabric-manager",
        .confidence = Confidence::likely,
        .summary = "On {}, CUDA waits for NVSwitch's fabric manager."},
       [](const Facts& facts) { return evidence_if(facts.gpus.error_code == kNotReady, facts.gpus.error); }},
      {{.cause = "gpu-fault", .summary = "On {}, the driver has lost a GPU."},
       [](const Facts& facts) {
         return evidence_if(facts.gpus.nvml_code == kGpuLost || facts.gpus.nvml_code == kResetRequired,
                            fmt::format("NVML gives error {} for one", facts.gpus.nvml_code));
       }},
      {{.cause = "gpu-not-visible", .summary = "On {}, HIP offers none of the AMD GPUs.", .advice = "amd"},
       [](const Facts& facts) {
         const GpuSurvey& gpus = facts.gpus;
         return evidence_if(facts.has_amd_gpus() && !gpus.runtime.empty(),
                            fmt::format("the kernel has {}; {}", gpus.nvml_count.value_or(0), gpus.error));
       }},
      {{.cause = "gpu-not-visible",
        .severity = Severity::warning,
        .summary = "On {}, CUDA_VISIBLE_DEVICES hides all GPUs.",
        .advice = "setting",
        .values = {{"variable", "CUDA_VISIBLE_DEVICES"}}},
       [](const Facts& facts) {
         return evidence_if(
             !facts.has_amd_gpus() && facts.gpus.nvml_count > 0 && has(kNoneVisible, facts.gpus.error_code) &&
                 facts.setting("CUDA_VISIBLE_DEVICES") != nullptr,
             fmt::format("it is \"{}\", and the driver has {}", facts.value_of("CUDA_VISIBLE_DEVICES"),
                         facts.gpus.nvml_count.value_or(0)));
       }}};
}

std::string memory_fault_of(const Gpu& gpu) {
  const GpuHealth& health = gpu.health;
  if (health.uncorrected_errors > 0)
    return fmt::format("has had {} uncorrectable ECC errors", *health.uncorrected_errors);
  if (health.remapping_failed == true) return "failed to remap a row of its memory";
  return health.remapping_pending == true ? "needs a reset to remap a row of its memory" : "";
}

Strings hardware_faults(const Facts& facts) {
  Strings evidence = each_gpu(facts, memory_fault_of);
  for (const Xid& xid : facts.gpus.xids.value_or(std::vector<Xid>{})) {
    // A container sees the log of GPUs that aren't its own.
    const bool ours =
        facts.gpus.devices.empty() || !facts.administration.container ||
        any(facts.gpus.devices, [&](const Gpu& gpu) { return gpu.bus_id.starts_with(xid.device); });
    append(evidence,
           evidence_if(ours && is_fatal(xid), fmt::format("Xid {} on {}, {:.0f} minutes ago", xid.number,
                                                          xid.device, xid.age_seconds / 60)));
  }
  return evidence;
}

std::string throttling_of(const Gpu& gpu) {
  const GpuHealth& health = gpu.health;
  if ((health.slowdown_reasons.value_or(0) & kSlowdowns) != 0) {
    return fmt::format("is slowed down for heat or power (reasons {:#x}){}", *health.slowdown_reasons,
                       health.celsius ? fmt::format(", at {} C", *health.celsius) : "");
  }
  const bool capped = health.power_limit_watts && health.default_power_watts &&
                      *health.power_limit_watts * 2 < *health.default_power_watts;
  return capped
             ? fmt::format("is capped at {} of {} W", *health.power_limit_watts, *health.default_power_watts)
             : "";
}

std::string fabric_fault_of(const Gpu& gpu) {
  const int state = gpu.health.fabric_state.value_or(kNoFabric);
  const int status = gpu.health.fabric_status.value_or(kNvmlSuccess);
  const bool is_sound = state == kNoFabric || (state == kFabricJoined && status == kNvmlSuccess);
  return is_sound ? "" : fmt::format("is in fabric state {} with status {}", state, status);
}

}  // namespace

void find_absent_gpus(const Situation& situation, Diagnosis& diagnosis) {
  const bool others_have = situation.any_node([](const Facts& facts) { return !facts.gpus.devices.empty(); });
  const auto& engine = situation.snapshot.request.engine;
  const bool needed = !engine || engine == Engine::nccl || engine == Engine::nvshmem;
  NodeIds explained;
  for (Absence& reason : reasons_for_absence()) {
    const bool deliberate = reason.finding.cause == "gpu-not-visible" && !others_have && !engine;
    reason.finding.severity = needed && !deliberate ? Severity::error : Severity::warning;
    Finding* finding = blame(situation, diagnosis, reason.finding, [&](NodeId node, const Facts& facts) {
      return facts.gpus.devices.empty() && !has(explained, node) ? reason.evidence(facts) : Strings{};
    });
    if (finding == nullptr) continue;
    append(explained, finding->nodes);
    const Facts& facts = situation.snapshot.facts(finding->nodes[0]);
    if (!facts.gpus.forbidden.empty())
      finding->values.insert(
          {{"group", shell_quote(facts.gpus.forbidden[0].group)}, {"user", shell_quote(facts.system.user)}});
  }
  // Where NCCL is expected, find_nccl_gaps names these nodes. Elsewhere another engine would clear them.
  if (others_have || engine == Engine::nccl) return;
  blame(situation, diagnosis,
        {.cause = "gpu-not-visible",
         .severity = needed ? Severity::error : Severity::warning,
         .summary = "On {}, the driver has GPUs, and CUDA fails to start."},
        [&](NodeId node, const Facts& facts) {
          const GpuSurvey& gpus = facts.gpus;
          const bool fails =
              !facts.has_amd_gpus() && gpus.nvml_count > 0 && !has(kNoneVisible, gpus.error_code);
          return evidence_if(fails && !has(explained, node), gpus.error);
        });
}

void find_gpu_faults(const Situation& situation, Diagnosis& diagnosis) {
  const auto check = [&](const Finding& finding, const std::function<Strings(const Facts&)>& evidence) {
    return blame(situation, diagnosis, finding, [&](NodeId /*node*/, const Facts& facts) {
      return facts.gpus.devices.empty() ? Strings{} : evidence(facts);
    });
  };
  // These leave CUDA some or all of its GPUs, and still stop NCCL.
  for (const Absence& reason : reasons_for_absence()) {
    if (reason.finding.cause == "driver-mismatch" || reason.finding.cause == "gpu-fault")
      check(reason.finding, reason.evidence);
  }
  if (Finding* lost = find_cause(diagnosis, "gpu-fault")) {
    for (const NodeId node : lost->nodes)
      append(lost->evidence, first_few(hardware_faults(situation.snapshot.facts(node)), 2));
  }
  Finding* reported =
      blame(situation, diagnosis,
            {.cause = "gpu-fault",
             .confidence = Confidence::likely,
             .summary = "A GPU of {} has reported a hardware fault since the node started."},
            [&](NodeId node, const Facts& facts) {
              return is_blamed_for(diagnosis, "gpu-fault", node) ? Strings{} : hardware_faults(facts);
            });
  if (reported != nullptr && situation.snapshot.facts(reported->nodes[0]).has_amd_gpus())
    reported->advice = "amd";
  check({.cause = "fabric-manager", .summary = "On {}, a GPU hasn't joined its NVLink fabric."},
        [](const Facts& facts) {
          // A lone GPU that was passed through to a virtual machine needs no fabric.
          return facts.gpus.devices.size() > 1 ? each_gpu(facts, fabric_fault_of) : Strings{};
        });
  check({.cause = "gpu-busy", .summary = "On {}, a GPU's compute mode forbids all use.", .advice = "mode"},
        [](const Facts& facts) {
          return each_gpu(facts, [](const Gpu& gpu) {
            return gpu.compute_mode == kProhibitedMode ? "is in the mode Prohibited" : "";
          });
        });
  check({.cause = "gpu-out-of-memory",
         .summary = "On {}, a GPU's memory is full, and no process that can be seen holds it."},
        [](const Facts& facts) {
          return each_gpu(facts, [&](const Gpu& gpu) {
            const bool full = gpu.free_bytes &&
                              *gpu.free_bytes < std::min(kMinFreeBytes, gpu.memory_bytes.value_or(0) / 10) &&
                              use_of(gpu, facts) != GpuUse::listed_job;
            return full ? "has " + format_bytes(*gpu.free_bytes) + " free" : "";
          });
        });
  check({.cause = "gpu-throttled",
         .summary = "A GPU of {} is held below its clocks, and every collective waits for the slowest."},
        [](const Facts& facts) { return each_gpu(facts, throttling_of); });
}

void find_failed_gpu_trials(const Situation& situation, Diagnosis& diagnosis) {
  std::map<std::string, Finding> by_cause;
  for (const NodeId node : situation.fabric.nodes) {
    const DeviceTrial* trial = find_device_trial(situation.snapshot, node, DeviceTest::gpus);
    if (trial == nullptr || (trial->error.empty() && trial->peer_faults.empty())) continue;
    const std::string cause = trial->error.empty()
                                  ? "p2p-broken"
                                  : recognise({trial->error}).value_or(Recognition{"unexplained"}).cause;
    if (is_blamed_for(diagnosis, cause, node)) continue;
    Finding& finding = by_cause[cause];
    finding.cause = cause;
    finding.summary = trial->error.empty()
                          ? "On {}, direct copies between GPUs fail, while copies through the host work."
                          : "On {}, a GPU can't be used.";
    finding.nodes.push_back(node);
    finding.evidence.push_back(situation.snapshot.name(node) + ": " +
                               (trial->error.empty() ? trial->peer_faults[0] : trial->error));
  }
  for (const auto& entry : by_cause) add_finding(situation, diagnosis, entry.second);
}

}  // namespace allclear
