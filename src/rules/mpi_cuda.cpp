#include "base/files.h"
#include "causes/catalogue.h"
#include "libraries/engines.h"
#include "rules/blame.h"
#include "rules/rules.h"

namespace allclear {
namespace {

// With NCCL, a program has another way for its device buffers. Without, it may still copy them itself.
bool may_pass_device_pointers(const Facts& facts) {
  if (!facts.program || facts.program->mpi_library.empty()) return false;
  const Program& program = *facts.program;
  return (!program.code_files.empty() || !program.library("libcudart").empty()) &&
         program.library("libnccl").empty();
}

std::string answer_in_words(std::optional<bool> answer) {
  if (!answer) return "nothing";
  return *answer ? "yes" : "no";
}

}  // namespace

void find_mpi_mixups(const Situation& situation, Diagnosis& diagnosis) {
  Finding* unfit = blame(
      situation, diagnosis,
      {.cause = "mpi-mismatch",
       .severity = Severity::error,
       .summary = "On {}, the mpirun on PATH is not the one of the program's MPI, so each rank would run as "
                  "a job of its own.",
       .advice = "launcher"},
      [](NodeId /*node*/, const Facts& facts) {
        return facts.mpi && !facts.mpi->unfit_launcher.empty()
                   ? Strings{fmt::format("mpirun is {}; the program loads {} ({})", facts.mpi->unfit_launcher,
                                         facts.mpi->library, facts.mpi->title())}
                   : Strings{};
      });
  if (unfit != nullptr)
    unfit->values = {{"mpirun", shell_quote(situation.snapshot.facts(unfit->nodes[0]).mpi->launcher)},
                     {"program", shell_quote(situation.snapshot.request.program)}};
  blame(situation, diagnosis,
        {.cause = "mpi-mismatch",
         .summary = "On {}, mpicc and mpirun belong to different MPIs.",
         .advice = "wrapper"},
        [](NodeId /*node*/, const Facts& facts) {
          if (!has_mpi(facts) || !facts.mpi->wrapper_flavour) return Strings{};
          const Mpi& mpi = *facts.mpi;
          return evidence_if(
              mpi.wrapper_flavour != mpi.flavour || directory_of(mpi.wrapper) != directory_of(mpi.launcher),
              fmt::format("mpicc is {} ({}), and mpirun is {} ({})", mpi.wrapper,
                          name_of(*mpi.wrapper_flavour), mpi.launcher, mpi.title()));
        });
}

void find_mpi_without_cuda(const Situation& situation, Diagnosis& diagnosis) {
  const CollectiveTrial* on_host = find_collective(situation.snapshot, situation.fabric, Engine::mpi, true);
  const CollectiveTrial* on_device = find_variant(situation.snapshot, situation.fabric, Engine::mpi);
  if (on_host == nullptr || !on_host->passed() || on_device == nullptr || on_device->passed()) return;
  // A GPU that couldn't even be taken says nothing about MPI.
  const Facts& head = situation.snapshot.facts(situation.fabric.nodes[0]);
  if (on_device->failure == CollectiveFailure::device || !head.mpi) {
    diagnosis.not_checked.push_back({"cuda-aware mpi", on_device->error});
    return;
  }

  const Mpi& mpi = *head.mpi;
  const std::optional<bool> claim = on_host->ranks[0].report->claims_cuda;
  // A trial that merely ran out of time may have had a GPU that is slow to wake.
  if (claim != false && on_device->failure == CollectiveFailure::timed_out) {
    diagnosis.not_checked.push_back({"cuda-aware mpi", on_device->error});
    return;
  }
  Finding finding{
      .cause = "mpi-not-cuda-aware",
      .severity = claim == true || may_pass_device_pointers(head) ? Severity::warning : Severity::note,
      .confidence = Confidence::proved,
      .nodes = situation.fabric.nodes,
      .summary =
          mpi.title() +
          " on {} can't send a buffer that is on the GPU. That matters only to programs that hand it one.",
      .evidence = {"host buffers pass; with a device buffer, " +
                       (on_device->finished() ? "wrong values arrive" : on_device->error),
                   "asked about CUDA, it says " + answer_in_words(claim),
                   fmt::format("mpirun is {}, the library {}{}", mpi.launcher, mpi.library,
                               mpi.wrapper.empty() ? "" : ", and mpicc " + mpi.wrapper)}};
  finding.fix = advice(finding.cause, "");
  if (!mpi.cuda_builds.empty())
    append(finding.fix, advice(finding.cause, "installed", {{"prefix", shell_quote(mpi.cuda_builds[0])}}));
  // Who has built an MPI with CUDA, and still links the distribution's, has this fault and not one of
  // launchers.
  const bool links_the_wrong_one = may_pass_device_pointers(head) && !mpi.cuda_builds.empty() &&
                                   mpi.unfit_launcher.starts_with(mpi.cuda_builds[0] + "/");
  if (links_the_wrong_one) {
    std::erase_if(diagnosis.findings, [](const Finding& each) {
      return each.cause == "mpi-mismatch" && each.advice == "launcher";
    });
    finding.severity = Severity::error;
    finding.evidence.push_back("the program doesn't load the MPI that is first on PATH, " +
                               mpi.unfit_launcher);
  }
  add_finding(situation, diagnosis, finding);
}

}  // namespace allclear
