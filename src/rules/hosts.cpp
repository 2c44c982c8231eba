#include <set>

#include "base/units.h"
#include "libraries/engines.h"
#include "rules/blame.h"
#include "rules/rules.h"

namespace allclear {
namespace {

constexpr int64_t kMinShm = 16 * kMiB;
constexpr int64_t kMinTmp = kMiB;

// Those that name a node's own things, or change only what is logged.
constexpr std::array kMayDiffer = {"IFNAME", "IFACE",   "_if_",   "HCA", "GID",    "ADDR",
                                   "HOSTID", "DEVICES", "DEBUG",  "LOG", "_IP",    "FILE",
                                   "HOME",   "ROOT",    "PREFIX", "DIR", "VERSION"};

std::string version_of(const Facts& facts, const char* library) {
  return facts.library(library) != nullptr ? facts.library(library)->version : "";
}

std::string gpus_of(const Facts& facts) {
  const std::vector<Gpu>& gpus = facts.gpus.devices;
  return gpus.empty() ? "" : fmt::format("{} x {}", gpus.size(), gpus[0].name);
}

std::string firmware_of(const Facts& facts) {
  std::set<std::string> versions;
  for (const RdmaPort& port : facts.rdma) {
    if (port.active() && !port.firmware.empty()) versions.insert(port.firmware);
  }
  return join({versions.begin(), versions.end()}, ", ");
}

void find_differing_settings(const Situation& situation, Diagnosis& diagnosis) {
  const bool all_have_mpi = mpi_is_uniform(situation.snapshot, situation.fabric.nodes);
  const auto counts = [&](const Setting& setting) {
    const bool of_mpi = setting.is_from_file() && !setting.name.starts_with("NCCL_");
    return (all_have_mpi || !of_mpi) &&
           !any(kMayDiffer, [&](const char* part) { return contains(setting.name, part); }) &&
           !any(diagnosis.findings,
                [&](const Finding& finding) { return contains(join(finding.evidence, " "), setting.name); });
  };
  std::set<std::string> names;
  for (const NodeId node : situation.fabric.nodes) {
    for (const Setting& setting : situation.snapshot.facts(node).settings) {
      if (!names.contains(setting.name) && counts(setting)) names.insert(setting.name);
    }
  }
  for (const std::string& name : names) {
    blame_the_odd(situation, diagnosis,
                  {.cause = "nodes-differ", .summary = "On {}, " + name + " differs from the other nodes."},
                  [&](const Facts& facts) {
                    return facts.setting(name) != nullptr ? name + "=" + facts.value_of(name) : "not set";
                  });
  }
}

}  // namespace

void find_full_disks(const Situation& situation, Diagnosis& diagnosis) {
  blame(situation, diagnosis,
        {.cause = "disk-full",
         .summary = "On {}, /tmp is full. MPI and PyTorch's launcher keep their files there."},
        [](NodeId /*node*/, const Facts& facts) {
          const int64_t free = facts.system.tmp_free.value_or(kMinTmp);
          return evidence_if(free < kMinTmp, fmt::format("/tmp has room for {} bytes", free));
        });
}

void find_small_shm(const Situation& situation, Diagnosis& diagnosis) {
  blame(situation, diagnosis,
        {.cause = "shm-too-small",
         .summary = "On {}, /dev/shm is too small or full for the ranks of a node to share buffers."},
        [](NodeId /*node*/, const Facts& facts) {
          const System& system = facts.system;
          if (!system.shm_bytes || !system.shm_free || *system.shm_bytes == 0) return Strings{};
          return evidence_if(*system.shm_free < kMinShm ||
                                 (facts.gpus.devices.size() > 1 && *system.shm_free <= kDockersShm),
                             fmt::format("{} of {} are free", format_bytes(*system.shm_free),
                                         format_bytes(*system.shm_bytes)));
        });
}

void find_differences(const Situation& situation, Diagnosis& diagnosis) {
  const auto compare = [&](const char* cause, Severity severity, const std::string& what,
                           const std::function<std::string(const Facts&)>& value_of) {
    blame_the_odd(situation, diagnosis,
                  {.cause = cause,
                   .severity = severity,
                   .summary = "On {}, " + what + " differs from the other nodes."},
                  value_of);
  };
  compare("nccl-version-mismatch", Severity::warning, "NCCL's version",
          [](const Facts& facts) { return has_nccl(facts) ? facts.nccl()->version : ""; });
  compare("hccl-version-mismatch", Severity::warning, "the version of CANN, the driver or the firmware",
          [](const Facts& facts) {
            return facts.npus && !facts.npus->driver_version.empty()
                       ? fmt::format("CANN {}, driver {}, firmware {}", facts.npus->cann_version,
                                     facts.npus->driver_version, facts.npus->firmware_version)
                       : "";
          });
  compare("nodes-differ", Severity::warning, "the number or kind of GPUs", gpus_of);
  compare("nodes-differ", Severity::warning, "the number of NPUs", [](const Facts& facts) {
    return facts.npus && facts.npus->visible > 0 ? std::to_string(facts.npus->visible) : "";
  });
  compare("nodes-differ", Severity::warning, "the GPU driver",
          [](const Facts& facts) { return facts.gpus.driver_version; });
  compare("nodes-differ", Severity::warning, "the RDMA cards' firmware", firmware_of);
  if (mpi_is_uniform(situation.snapshot, situation.fabric.nodes)) {
    compare("nodes-differ", Severity::warning, "MPI's version",
            [](const Facts& facts) { return facts.mpi->title(); });
    compare("nodes-differ", Severity::warning, "UCX's version",
            [](const Facts& facts) { return version_of(facts, "ucx"); });
  }
  compare("nodes-differ", Severity::note, "the system", [](const Facts& facts) {
    return facts.system.os.empty() ? "" : facts.system.os + ", Linux " + facts.system.kernel;
  });
  find_differing_settings(situation, diagnosis);
}

}  // namespace allclear
