#include "base/files.h"
#include "libraries/engines.h"
#include "rules/blame.h"
#include "rules/rules.h"

namespace allclear {
namespace {

void find_stale_copies(const Situation& situation, Diagnosis& diagnosis) {
  // An executable can't be the same for two kinds of machine.
  const System& head = situation.snapshot.facts(situation.fabric.nodes[0]).system;
  const std::string& program = situation.snapshot.request.program;
  const std::string hosts = situation.host_arguments(situation.fabric.nodes);
  Finding* stale = blame_the_odd(
      situation, diagnosis,
      {.cause = "nodes-differ", .summary = "On {}, the program's file differs from the other nodes."},
      [&](const Facts& facts) {
        const bool comparable =
            facts.system.architecture == head.architecture && !facts.program->fingerprint.empty();
        return comparable ? "size and hash " + facts.program->fingerprint : "";
      });
  if (stale == nullptr) return;
  stale->summary = replaced(stale->summary, "the program's file", program);
  stale->fix = {
      fmt::format("Copy the right one to all nodes. This copies its directory from here: allclear run {} "
                  "--sync {} -- true",
                  hosts, shell_quote(directory_of(program)))};
}

}  // namespace

void find_launch_obstacles(const Situation& situation, const LaunchNeeds& needs, Diagnosis& diagnosis) {
  const auto report = [&](const char* cause, const char* summary, const char* advice,
                          const std::function<std::string(const Facts&)>& fault_of) {
    return blame(situation, diagnosis,
                 {.cause = cause, .severity = Severity::error, .summary = summary, .advice = advice},
                 [&](NodeId /*node*/, const Facts& facts) {
                   const std::string fault = facts.program ? fault_of(facts) : "";
                   return evidence_if(!fault.empty(), fault);
                 });
  };
  report("program-missing", "The program can't be started on {}.", "", [](const Facts& facts) {
    const Program& program = *facts.program;
    if (program.error.empty() || !program.directory.empty()) return program.error;
    return program.error + "; this working directory isn't there either";
  });
  Finding* missing = report("library-missing", "The program needs a shared library that is missing on {}.",
                            "", [](const Facts& facts) { return listed(facts.program->missing_libraries); });
  // A wrapper script may set its path in a way that reading doesn't show.
  if (missing != nullptr && situation.snapshot.facts(missing->nodes[0]).program->wrapped)
    missing->confidence = Confidence::likely;
  if (needs.gpus) {
    report("gpu-not-visible", "There is no GPU for the program on {}.",
           situation.snapshot.request.program.empty() ? "run" : "", [](const Facts& facts) {
             const std::string why = facts.gpus.error.empty() ? "CUDA sees none" : facts.gpus.error;
             return facts.accelerators() > 0 ? "" : why;
           });
  }
  if (!needs.mpi || mpi_is_uniform(situation.snapshot, situation.fabric.nodes)) return;
  if (report("program-missing", "There is no mpirun on {}.", "mpirun",
             [](const Facts& facts) { return facts.mpi ? "" : "none is on PATH"; }) != nullptr)
    return;
  report("mpi-mismatch", "The MPI of {} can't launch this job.", "", [&](const Facts& facts) {
    const Mpi& head = situation.snapshot.facts(situation.fabric.nodes[0]).mpi.value();
    const bool differs = head.error.empty() && !facts.mpi->is_same_kind(head);
    return facts.mpi->error.empty() && differs
               ? fmt::format("{}, against {} on the first node", facts.mpi->title(), head.title())
               : facts.mpi->error;
  });
}

void find_program_faults(const Situation& situation, Diagnosis& diagnosis) {
  if (situation.snapshot.request.program.empty() ||
      situation.any_node([](const Facts& facts) { return !facts.program; }))
    return;
  const bool gpus_explained = diagnosis.has(Severity::error);
  const NodeIds with_kernels = situation.nodes_where([](const Facts& facts) {
    return any(facts.program->code_files,
               [&](const CodeFile& file) { return file.path == facts.program->executable; });
  });
  find_launch_obstacles(situation,
                        {.gpus = !with_kernels.empty() && !gpus_explained,
                         .mpi = program_uses(situation.snapshot, Engine::mpi)},
                        diagnosis);
  if (situation.fabric.nodes.size() > 1) find_stale_copies(situation, diagnosis);
  const NodeIds opaque = situation.nodes_where(
      [](const Facts& facts) { return facts.program->wrapped && facts.program->executable.empty(); });
  if (!opaque.empty())
    diagnosis.not_checked.push_back(
        {"program", "on " + situation.names(opaque) +
                        ", reading the script didn't show which executable it starts; name that instead"});
}

}  // namespace allclear
