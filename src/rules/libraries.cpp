#include "base/units.h"
#include "libraries/engines.h"
#include "rules/blame.h"
#include "rules/rules.h"

namespace allclear {
namespace {

constexpr std::array kAbsenceCauses = {"gpu-busy",       "library-missing", "driver-mismatch",
                                       "fabric-manager", "gpu-fault",       "gpu-not-visible"};

template <typename Describe>
Strings for_each_node(const Situation& situation, const NodeIds& nodes, Describe describe) {
  return first_few(mapped(nodes, [&](NodeId node) {
    return situation.snapshot.name(node) + ": " + describe(situation.snapshot.facts(node));
  }));
}

std::string why_no_nccl(const Facts& facts) {
  const Library* nccl = facts.nccl();
  if (facts.gpus.devices.empty()) return facts.gpus.error.empty() ? "CUDA sees no GPU" : facts.gpus.error;
  if (nccl != nullptr) return nccl->error;
  return fmt::format("no {} on the loader's path, or in a virtualenv or conda environment",
                     facts.has_amd_gpus() ? "librccl.so.1" : "libnccl.so.2");
}

// A job would take that copy, and fail.
bool has_broken_nccl(const Facts& facts) {
  const Library* nccl = facts.nccl();
  return nccl != nullptr && !nccl->error.empty() && nccl->origin != "unlisted";
}

// NVML's pids may be those of another namespace, so names are taken from who has the device open.
std::string holders_by_name(const Facts& facts) {
  Strings names;
  for (const JobProcess& process : facts.processes ? facts.processes->processes : std::vector<JobProcess>{}) {
    if (!has(process.devices, "/dev/nvidia-uvm")) continue;
    names.push_back(fmt::format("{} (pid {}, user {})", process.name, process.pid, process.user));
  }
  return names.empty() ? "" : "; CUDA is open in " + listed(names);
}

std::string describe_gpu_use(const Facts& facts) {
  const Gpu& gpu = *first_gpu_in_use(facts);
  const GpuUse use = use_of(gpu, facts);
  if (use == GpuUse::unknown)
    return fmt::format("the driver tells neither the processes nor the free memory of GPU {}", gpu.bus_id);
  if (use == GpuUse::hidden_job) {
    const int64_t used =
        *gpu.memory_bytes - gpu.free_bytes.value_or(facts.system.memory_available.value_or(0));
    return fmt::format("GPU {} has {} in use, by processes that can't be seen from here", gpu.bus_id,
                       format_bytes(used));
  }
  const Strings holders = mapped(*gpu.processes, [](const GpuProcess& process) {
    return fmt::format("pid {}{}", process.pid,
                       process.bytes ? " (" + format_bytes(*process.bytes) + ")" : "");
  });
  return fmt::format("GPU {} is held by {}{}", gpu.bus_id, listed(holders), holders_by_name(facts));
}

void report_busy_gpus(const Situation& situation, Diagnosis& diagnosis) {
  NodeIds busy = situation.nodes_where([](const Facts& facts) { return first_gpu_in_use(facts) != nullptr; });
  if (busy.empty() || situation.snapshot.request.use_busy_gpus) return;
  diagnosis.not_checked.push_back({"nccl", "a job is or may be using the GPUs of " + situation.names(busy)});
  // These say already why the driver is silent, or where the memory is.
  for (const Finding& finding : diagnosis.findings) {
    if (finding.cause != "driver-mismatch" && finding.cause != "gpu-out-of-memory" &&
        finding.cause != "gpu-fault")
      continue;
    std::erase_if(busy, [&](NodeId node) {
      const Facts& facts = situation.snapshot.facts(node);
      const GpuUse use = use_of(*first_gpu_in_use(facts), facts);
      return has(finding.nodes, node) &&
             use == (finding.cause == "gpu-out-of-memory" ? GpuUse::hidden_job : GpuUse::unknown);
    });
  }
  if (busy.empty()) return;
  const bool is_seen = any(busy, [&](NodeId node) {
    const Facts& facts = situation.snapshot.facts(node);
    return use_of(*first_gpu_in_use(facts), facts) != GpuUse::unknown;
  });
  diagnosis.findings.push_back({.cause = "gpu-busy",
                                .severity = situation.severity_for(Engine::nccl),
                                .confidence = is_seen ? Confidence::observed : Confidence::possible,
                                .nodes = busy,
                                .summary = fmt::format("A job {} using a GPU of {}, so NCCL was not run.",
                                                       is_seen ? "is" : "may be", situation.names(busy)),
                                .evidence = for_each_node(situation, busy, describe_gpu_use),
                                .advice = "share"});
}

std::string why_no_nvshmem(const Facts& facts) {
  const Library* library = facts.library("nvshmem");
  if (library == nullptr) return "there is no libnvshmem_host.so.3";
  return library->error.empty() ? "CUDA offers no GPU" : library->error;
}

std::string why_no_mpi(const Facts& facts) { return facts.mpi ? facts.mpi->error : "no mpirun on PATH"; }

}  // namespace

void find_nccl_gaps(const Situation& situation, Diagnosis& diagnosis) {
  const NodeIds able = situation.nodes_where(has_nccl);
  const bool wanted = situation.snapshot.request.engine == Engine::nccl;
  const bool other_chosen = situation.snapshot.request.engine && !wanted;
  const bool partial = !able.empty() && able.size() < situation.fabric.nodes.size();
  if (able.size() == situation.fabric.nodes.size()) return report_busy_gpus(situation, diagnosis);
  Severity severity = partial ? Severity::warning : Severity::note;
  if (wanted || (partial && !other_chosen)) severity = Severity::error;

  // With no GPU anywhere, NCCL is simply not this cluster's library.
  const NodeIds no_gpu = filtered(situation.fabric.nodes, [&](NodeId node) {
    return situation.snapshot.facts(node).gpus.devices.empty() &&
           !any(kAbsenceCauses, [&](const char* cause) { return is_blamed_for(diagnosis, cause, node); });
  });
  if (!no_gpu.empty() && (wanted || partial)) {
    const bool no_driver =
        all(no_gpu, [&](NodeId node) { return !situation.snapshot.facts(node).gpus.driver_installed; });
    diagnosis.findings.push_back(
        {.cause = no_driver ? "library-missing" : "gpu-not-visible",
         .severity = severity,
         .nodes = no_gpu,
         .summary = fmt::format("NCCL can't run on {}, where CUDA offers no GPU.", situation.names(no_gpu)),
         .evidence = for_each_node(situation, no_gpu, why_no_nccl),
         .advice = no_driver ? "driver" : ""});
  }
  const NodeIds no_library = situation.nodes_where(
      [](const Facts& facts) { return !facts.gpus.devices.empty() && !has_nccl(facts); });
  if (no_library.empty()) return;
  Finding finding{.cause = "library-missing",
                  .severity = severity,
                  .nodes = no_library,
                  .summary = fmt::format("NCCL can't be loaded on {}.", situation.names(no_library)),
                  .evidence = for_each_node(situation, no_library, why_no_nccl),
                  .advice = "nccl"};
  const auto any_of_them = [&](auto test) {
    return any(no_library, [&](NodeId node) { return test(situation.snapshot.facts(node)); });
  };
  if (any_of_them(has_broken_nccl)) finding.severity = other_chosen ? Severity::warning : Severity::error;
  if (any_of_them([](const Facts& facts) { return facts.has_amd_gpus(); })) {
    finding.summary = replaced(finding.summary, "NCCL", "RCCL");
    finding.advice = "rccl";
  }
  if (!able.empty()) {
    finding.evidence.push_back(fmt::format("{} has {}", situation.snapshot.name(able[0]),
                                           situation.snapshot.facts(able[0]).nccl()->path));
  }
  diagnosis.findings.push_back(finding);
  diagnosis.not_checked.push_back({"nccl", "it can't be loaded on " + situation.names(no_library)});
}

void find_nvshmem_gaps(const Situation& situation, Diagnosis& diagnosis) {
  if (situation.engine != Engine::nvshmem || diagnosis.has(Severity::error)) return;
  blame(situation, diagnosis,
        {.cause = "library-missing",
         .severity = Severity::error,
         .summary = "NVSHMEM can't run on {}.",
         .advice = "nvshmem"},
        [](NodeId /*node*/, const Facts& facts) {
          return evidence_if(!has_nvshmem(facts), why_no_nvshmem(facts));
        });
  if (Finding* busy = find_cause(diagnosis, "gpu-busy");
      busy != nullptr && !is_installed(situation.snapshot, situation.fabric, Engine::nvshmem))
    busy->severity = Severity::error;
}

void find_mpi_gaps(const Situation& situation, Diagnosis& diagnosis) {
  const NodeIds& nodes = situation.fabric.nodes;
  if (nodes.empty() || mpi_is_uniform(situation.snapshot, nodes) ||
      program_uses(situation.snapshot, Engine::mpi))
    return;
  const bool wanted = situation.engine == Engine::mpi;
  const NodeIds lacking = situation.nodes_where([](const Facts& facts) { return !has_mpi(facts); });
  if (lacking.empty()) {
    blame_the_odd(situation, diagnosis,
                  {.cause = "mpi-mismatch",
                   .severity = situation.severity_for(Engine::mpi),
                   .summary = "The nodes have different MPIs, which can't run one job together."},
                  [](const Facts& facts) { return facts.mpi->title(); });
    diagnosis.not_checked.push_back({"mpi", "the nodes have different ones"});
    return;
  }
  const bool half_installed =
      any(lacking, [&](NodeId node) { return situation.snapshot.facts(node).mpi.has_value(); });
  diagnosis.not_checked.push_back(
      {"mpi", fmt::format("{} on {}", half_installed ? "it can't be loaded" : "there is no mpirun",
                          situation.names(lacking))});
  if (!wanted && !half_installed && lacking.size() == nodes.size()) return;
  const Severity if_unwanted = half_installed ? Severity::warning : Severity::note;
  diagnosis.findings.push_back(
      {.cause = "library-missing",
       .severity = wanted ? Severity::error : if_unwanted,
       .nodes = lacking,
       .summary = fmt::format("There is no usable MPI on {}.", situation.names(lacking)),
       .evidence = for_each_node(situation, lacking, why_no_mpi),
       .advice = "mpi"});
}

}  // namespace allclear
