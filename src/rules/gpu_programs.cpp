#include "base/files.h"
#include "causes/catalogue.h"
#include "libraries/engines.h"
#include "libraries/gpu_code.h"
#include "rules/blame.h"
#include "rules/rules.h"

namespace allclear {
namespace {

constexpr int kOldestForNvshmem = 70;

// For each library under test, whether it is still in doubt, because no trial has shown it to run.
using Doubts = std::map<Engine, bool>;

Doubts doubts_about_libraries(const Situation& situation) {
  Doubts doubts;
  for (const Engine engine : {Engine::nccl, Engine::nvshmem}) {
    const CollectiveTrial* trial = find_collective(situation.snapshot, situation.fabric, engine, true);
    // A lone rank of NCCL only copies, and launches no kernel.
    const bool ran =
        trial != nullptr && trial->passed() && (engine == Engine::nvshmem || trial->ranks.size() > 1);
    doubts[engine] = !ran && (trial != nullptr || program_uses(situation.snapshot, engine));
  }
  return doubts;
}

std::vector<CodeFile> files_in_doubt(const Doubts& doubts, const Facts& facts) {
  std::vector<CodeFile> files = facts.program ? facts.program->code_files : std::vector<CodeFile>{};
  for (const auto& [engine, in_doubt] : doubts) {
    const Library* library = library_of(facts, engine);
    if (library == nullptr) continue;
    std::erase_if(files, [&](const CodeFile& file) { return file.path == library->path; });
    if (in_doubt) files.push_back({library->path, library->code});
  }
  return files;
}

Strings files_that(const Doubts& doubts, const Facts& facts, CodeFit fit) {
  Strings evidence;
  for (const CodeFile& file : files_in_doubt(doubts, facts)) {
    const Gpu* gpu = first(facts.gpus.devices, [&](const Gpu& each) {
      return each.compute_capability &&
             fit_of(file.code, *each.compute_capability, facts.gpus.cuda_version) == fit;
    });
    if (gpu == nullptr) continue;
    evidence.push_back(fmt::format(
        "{} has {}; the {} is sm_{}{}", file.path, describe_code(file.code), gpu->name,
        *gpu->compute_capability,
        fit == CodeFit::none
            ? ""
            : ", and a driver for CUDA " + facts.gpus.cuda_version + " can't compile PTX that new"));
  }
  return evidence;
}

Strings runtime_too_new(const Facts& facts) {
  const std::string runtime = facts.program ? base_name(facts.program->library("libcudart.so.")) : "";
  const auto major_of = [](std::string_view version) {
    return parse_integer(version.substr(0, version.find('.')));
  };
  const auto needed = major_of(after(runtime, ".so."));
  const auto offered = major_of(facts.gpus.cuda_version);
  return evidence_if(
      needed && offered && *needed > *offered,
      fmt::format("it loads {}, and the driver supports CUDA {}", runtime, facts.gpus.cuda_version));
}

}  // namespace

void find_unfit_gpu_code(const Situation& situation, Diagnosis& diagnosis) {
  const Severity severity = situation.snapshot.request.program.empty() ? Severity::warning : Severity::error;
  const Doubts doubts = doubts_about_libraries(situation);
  const bool uses_nvshmem = program_uses(situation.snapshot, Engine::nvshmem);
  const auto too_old_for_nvshmem = [](const Facts& facts) {
    return any(facts.gpus.devices, [](const Gpu& gpu) {
      return gpu.compute_capability.value_or(kOldestForNvshmem) < kOldestForNvshmem;
    });
  };
  // A program may also compile code as it runs, so this is no more than likely until a launch fails.
  Finding* unfit = blame(
      situation, diagnosis,
      {.cause = "gpu-arch-unsupported",
       .severity = severity,
       .confidence = Confidence::likely,
       .summary = "The program or a library has no code for the GPU of {}."},
      [&](NodeId /*node*/, const Facts& facts) {
        Strings evidence = files_that(doubts, facts, CodeFit::none);
        append(evidence, evidence_if(uses_nvshmem && too_old_for_nvshmem(facts),
                                     "NVSHMEM has no code below sm_70, and fails there with status 500"));
        return evidence;
      });
  if (unfit != nullptr) {
    const Facts& facts = situation.snapshot.facts(unfit->nodes[0]);
    unfit->values["sm"] = std::to_string(facts.gpus.devices[0].compute_capability.value_or(0));
    if (too_old_for_nvshmem(facts) && contains(lower(join(unfit->evidence, " ")), "nvshmem"))
      unfit->advice = "nvshmem";
  }
  blame(situation, diagnosis,
        {.cause = "driver-too-old",
         .severity = severity,
         .confidence = Confidence::likely,
         .summary = "The program or a library needs a newer driver than that of {}."},
        [&](NodeId /*node*/, const Facts& facts) {
          const Strings runtime = runtime_too_new(facts);
          return runtime.empty() ? files_that(doubts, facts, CodeFit::needs_newer_driver) : runtime;
        });
  // From 3.4.5 on, NVSHMEM first asks whether the GPU has it. An older shared library is tried, not judged.
  blame(situation, diagnosis,
        {.cause = "gpu-no-vmm",
         .severity = Severity::error,
         .confidence = Confidence::likely,
         .summary = "The program's NVSHMEM will stop with status 801 on {}, whose GPU lacks virtual memory "
                    "management."},
        [&](NodeId /*node*/, const Facts& facts) {
          const Gpu* gpu =
              first(facts.gpus.devices, [](const Gpu& each) { return each.virtual_memory == false; });
          return gpu != nullptr && uses_nvshmem && facts.program && facts.program->has_old_nvshmem
                     ? Strings{"the " + gpu->name +
                               " reports none, and this NVSHMEM asks for it whatever "
                               "NVSHMEM_DISABLE_CUDA_VMM says"}
                     : Strings{};
        });
}

void advise_hpl(const Situation& situation, Diagnosis& diagnosis) {
  if (!contains(lower(base_name(situation.snapshot.request.program)), "hpl")) return;
  for (Finding& finding : diagnosis.findings) {
    const Strings own = advice(finding.cause, "hpl");
    if (own.empty()) continue;
    append(finding.fix, own);
    append(finding.fix, advice(finding.cause, ""));
  }
}

}  // namespace allclear
