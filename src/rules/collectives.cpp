#include "causes/recognise.h"
#include "libraries/engines.h"
#include "libraries/profiles.h"
#include "rules/blame.h"
#include "rules/rules.h"

namespace allclear {
namespace {

constexpr size_t kMaxQuotedLines = 8;
// A rail is idle if it sent so many times less than one buffer.
constexpr int64_t kIdleRailFactor = 20;

NodeIds nodes_with(const CollectiveTrial& trial, bool (*test)(const RankResult&)) {
  return distinct(mapped(filtered(trial.ranks, test), [](const RankResult& rank) { return rank.node; }));
}

// Open MPI's messages arrive in any order. What it says for every failure must not crowd out the reason.
Strings with_boilerplate_last(const Strings& lines) {
  Strings telling;
  Strings boilerplate;
  bool in_preamble = false;
  for (const std::string& line : lines) {
    if (line.starts_with("It looks like MPI_INIT failed")) in_preamble = true;
    const bool is_boilerplate = in_preamble || contains(line, "] *** ") || contains(line, "show_help.c");
    (is_boilerplate ? boilerplate : telling).push_back(line);
    if (line.ends_with("developer):")) in_preamble = false;
  }
  append(telling, boilerplate);
  return telling;
}

Strings words_of_the_library(const Situation& situation, const CollectiveTrial& trial) {
  const RankResult* failed =
      first(trial.ranks, [](const RankResult& rank) { return !rank.error.empty() && !rank.output.empty(); });
  if (failed == nullptr)
    failed = first(trial.ranks, [](const RankResult& rank) { return !rank.output.empty(); });
  Strings lines;
  if (failed != nullptr) {
    lines = mapped(failed->output, [&](const std::string& line) {
      return situation.snapshot.name(failed->node) + ": " + line;
    });
  }
  lines = first_few(lines, kMaxQuotedLines);
  append(lines, first_few(mapped(with_boilerplate_last(trial.launcher_output),
                                 [](const std::string& line) { return "mpirun: " + line; }),
                          kMaxQuotedLines));
  return lines;
}

// The first cause that a rank's output shows. Adds the nodes of all ranks that show it to `nodes`.
std::optional<Recognition> recognise_ranks(const CollectiveTrial& trial, NodeIds& nodes) {
  std::optional<Recognition> found;
  for (const RankResult& rank : trial.ranks) {
    Strings lines = rank.output;
    lines.push_back(rank.error);
    const auto own = recognise(lines);
    if (!found) found = own;
    if (own && own->cause == found->cause) nodes.push_back(rank.node);
  }
  return found;
}

// A lone node, or the few that didn't finish. Where all wait, nothing shows for whom.
NodeIds nodes_that_hang(const Situation& situation, const CollectiveTrial& trial) {
  const NodeIds silent = nodes_with(trial, [](const RankResult& rank) { return !rank.report; });
  const size_t count = situation.fabric.nodes.size();
  return count == 1 || silent.size() * 2 < count ? silent : NodeIds{};
}

Finding describe_failure(const Situation& situation, const CollectiveTrial& trial) {
  const std::string title = engine_title(situation.snapshot, trial.engine, situation.fabric.nodes[0]);
  const std::string what = (trial.is_ring() ? "The exchange through " : "The all-reduce through ") + title;
  if (trial.finished()) {
    const NodeIds nodes = nodes_with(trial, [](const RankResult& rank) { return rank.report->wrong > 0; });
    return {.cause = "unexplained",
            .severity = Severity::error,
            .nodes = nodes,
            .summary = fmt::format("{} gave wrong values on {}.", what, situation.names(nodes)),
            .evidence = {fmt::format("{} elements were wrong, over all ranks", trial.wrong())}};
  }
  Finding finding{.cause = "unexplained",
                  .severity = situation.severity_for(trial.engine),
                  .summary = what + " failed with the planned settings.",
                  .evidence = {trial.error}};
  finding.nodes = nodes_with(trial, [](const RankResult& rank) { return rank.library_failed_to_load; });
  if (!finding.nodes.empty()) {
    finding.cause = "library-missing";
    finding.summary = fmt::format("{} can't be loaded on {}.", title, situation.names(finding.nodes));
    finding.advice = name_of(trial.engine);
    finding.of_software = true;
  } else if (const auto recognised = recognise_ranks(trial, finding.nodes)) {
    finding.cause = recognised->cause;
    finding.confidence = recognised->confidence;
    finding.nodes = distinct(finding.nodes);
    finding.evidence = {recognised->line};
    // Many healthy machines can't host NVSHMEM, and have it only because PyTorch brings it.
    if (finding.cause == "nvshmem-transport" && finding.severity == Severity::warning)
      finding.severity = Severity::note;
  } else {
    finding.nodes = nodes_with(trial, [](const RankResult& rank) { return !rank.error.empty(); });
    if (finding.nodes.empty()) finding.nodes = nodes_that_hang(situation, trial);
    finding.of_software = trial.engine != situation.engine;
    append(finding.evidence, words_of_the_library(situation, trial));
    const CollectiveTrial* gloo = find_collective(situation.snapshot, situation.fabric, Engine::gloo, true);
    if (gloo != nullptr && gloo->passed())
      finding.evidence.emplace_back("Gloo passes over the same ports, so TCP between the nodes works.");
  }
  return finding;
}

// A failure that an earlier finding explains is that finding's evidence, and makes it as grave as itself.
void report_failure(const Situation& situation, const CollectiveTrial& trial, Diagnosis& diagnosis) {
  const auto is_of_efa = [](const Finding& each) {
    return each.cause == "rdma-unused" || each.advice == "efa";
  };
  const CollectiveTrial* retried = find_variant(situation.snapshot, situation.fabric, trial.engine);
  if (retried != nullptr && retried->cure == kOverSockets && retried->passed() &&
      any(diagnosis.findings, is_of_efa))
    return;
  const Finding failure = describe_failure(situation, trial);
  Strings causes =
      failure.cause == "unexplained" ? profile_of(trial.engine).stopped_by : Strings{failure.cause};
  // Without room for its session files, MPI complains of all sorts of other things.
  if (trial.engine == Engine::mpi) add_once(causes, "disk-full");
  if (failure.cause == "port-in-use") causes.emplace_back("leftover-processes");
  if (trial.finished()) causes = {"p2p-broken", "gpu-fault", "npu-fault"};
  Finding* finding = first(diagnosis.findings, [&](const Finding& each) {
    return has(causes, each.cause) && (each.severity != Severity::note || each.cause == failure.cause);
  });
  if (finding == nullptr) {
    // They may not be the cause, but they are known, and nothing can be trusted until they have gone.
    Finding* leftovers = find_cause(diagnosis, "leftover-processes");
    if (leftovers != nullptr && failure.cause == "unexplained")
      leftovers->severity = std::min(leftovers->severity, failure.severity);
    finding = &diagnosis.findings.emplace_back(failure);
  } else {
    finding->severity = std::min(finding->severity, failure.severity);
    if (failure.cause != "unexplained")
      finding->confidence = std::min(finding->confidence, failure.confidence);
    finding->evidence.push_back(failure.summary + " " + failure.evidence[0]);
  }
  if (retried == nullptr || retried->cure.empty()) return;
  finding->evidence.push_back(
      fmt::format("with {}, it {}", retried->cure, retried->passed() ? "passes" : "fails too"));
  if (!retried->passed() || retried->cure == kOverSockets) return;
  if (finding->cause == "unexplained" && trial.engine == Engine::nvshmem) finding->cause = "gpu-no-vmm";
  finding->confidence = Confidence::proved;
  finding->fix = {"export " + retried->cure};
  append(finding->fix, advice(finding->cause, ""));
}

// False if no fallback has passed. Otherwise the cluster works, and the plan doesn't fit it.
bool report_fallback(const Situation& situation, const CollectiveTrial& trial, Diagnosis& diagnosis) {
  const auto tried = fallbacks_of(situation.snapshot, situation.fabric, trial.engine);
  if (tried.empty() || !tried.back()->finished()) return false;
  const CollectiveTrial& last = *tried.back();
  if (!last.passed()) {
    report_failure(situation, last, diagnosis);
    return true;
  }
  Finding finding{.cause = "interface-wrong", .confidence = Confidence::proved, .evidence = {trial.error}};
  const size_t timeouts = timeouts_of(situation.snapshot, situation.fabric, trial.engine).size();
  if (trial.failure == CollectiveFailure::timed_out && timeouts == 1) finding.confidence = Confidence::likely;
  const char* way = "your own settings";
  finding.fix = {
      "Start the job without allclear's settings. allclear run keeps the variables that you export."};
  if (last.fallback == Fallback::one_rail) {
    way = "one rail";
    Strings names;
    for (const Endpoint& member : situation.fabric.chosen[0].members) add_once(names, member.port.interface);
    finding.fix = {fmt::format(
        "To keep the job on that rail, put this before your command: allclear run --fabric {} {} --",
        shell_quote(join(names, ",")), situation.host_arguments(situation.fabric.nodes))};
  } else if (last.fallback == Fallback::defaults) {
    way = "its defaults";
    finding.fix = {"Start the job with neither allclear's settings nor your own choice of interfaces."};
  }
  finding.summary =
      fmt::format("{} fails with the planned settings, and passes with {}.",
                  engine_title(situation.snapshot, trial.engine, situation.fabric.nodes[0]), way);
  append(finding.evidence, words_of_the_library(situation, trial));
  diagnosis.findings.push_back(finding);
  diagnosis.below_hardware = true;
  return true;
}

// It may have been a slow first start, or a hang that comes and goes.
void report_passing_timeout(const Situation& situation, Engine engine, Diagnosis& diagnosis) {
  const auto timeouts = timeouts_of(situation.snapshot, situation.fabric, engine);
  if (timeouts.empty()) return;
  diagnosis.findings.push_back(
      {.cause = "unexplained",
       .severity = Severity::warning,
       .summary = fmt::format("{} timed out once, and passed when tried again with the same settings.",
                              engine_title(situation.snapshot, engine, situation.fabric.nodes[0])),
       .evidence = {timeouts[0]->error},
       .fix = {
           "Run the check again. If this recurs, look for an overloaded node, or libraries on a slow file "
           "system."}});
}

// Evidence that one of the node's rails carried everything, by the cards' own counters.
Strings idle_rails(const Situation& situation, const CollectiveTrial& trial, NodeId node) {
  const RankResult* rank = first(trial.ranks, [&](const RankResult& each) { return each.node == node; });
  if (rank == nullptr) return {};
  Strings idle;
  Strings busy;
  for (const RdmaMember& member : situation.fabric.rdma.chosen.at(node)) {
    const std::string& device = member.end.device;
    const Traffic* sent =
        first(rank->report->rdma_sent, [&](const Traffic& each) { return each.device == device; });
    if (sent != nullptr) add_once(sent->bytes * kIdleRailFactor < trial.bytes ? idle : busy, device);
  }
  return evidence_if(busy.size() == 1 && !idle.empty(), listed(idle) + " carried nothing");
}

void judge_rails(const Situation& situation, const CollectiveTrial& trial, Diagnosis& diagnosis) {
  if (!situation.fabric.uses_rdma() || situation.fabric.rdma.mesh ||
      find_cause(diagnosis, "rdma-rail-unused") != nullptr)
    return;
  const Finding* finding =
      blame(situation, diagnosis,
            {.cause = "rdma-rail-unused",
             .summary = "On {}, NCCL sent all its data over one of several rails that work."},
            [&](NodeId node, const Facts& facts) {
              // Elsewhere each GPU takes its nearest card, and others may rightly stay idle.
              return facts.is_spark() ? idle_rails(situation, trial, node) : Strings{};
            });
  diagnosis.below_hardware |= finding != nullptr;
}

// A pass over another network is no pass for the fabric.
void judge_path(const Situation& situation, const Measurement& measured, Diagnosis& diagnosis) {
  if (situation.fabric.layout == Layout::single) return;
  const bool decides = measured.engine == situation.engine;
  if (!measured.network) {
    diagnosis.not_checked.push_back(
        {"ports", fmt::format("the bytes of {} went by {}, which has no counters that we can read",
                              measured.library, measured.transport)});
  } else if (measured.network != Network::fabric) {
    diagnosis.below_hardware |= decides;
    // Where the plan had to settle for management, an earlier finding says why.
    const bool expected =
        network_for(situation.snapshot, situation.fabric, measured.engine) == measured.network;
    if (expected &&
        any(diagnosis.findings, [](const Finding& finding) { return finding.severity != Severity::note; }))
      return;
    diagnosis.findings.push_back(
        {.cause = "unexplained",
         .nodes = measured.off_fabric,
         .summary = fmt::format("The all-reduce through {} passed, but its bytes didn't cross the fabric.",
                                measured.library),
         .evidence = {measured.devices.empty() ? "no socket or RDMA device carried them"
                                               : "they went by " + listed(measured.devices)}});
  }
  if (measured.engine == Engine::nccl && measured.transport == "tcp" && situation.fabric.uses_rdma()) {
    diagnosis.below_hardware |= decides;
    if (find_cause(diagnosis, "rdma-unused") != nullptr) return;
    diagnosis.findings.push_back(
        {.cause = "rdma-unused",
         .nodes = situation.fabric.nodes,
         .summary =
             fmt::format("{} ran over TCP, although every node has an active RDMA port.", measured.library),
         .evidence = {"its sockets carried the data through " + listed(measured.devices)}});
  }
  if (measured.engine == Engine::mpi && measured.transport == "tcp" && !measured.device_buffers &&
      situation.fabric.uses_rdma()) {
    add_finding(
        situation, diagnosis,
        {.cause = "rdma-unused",
         .severity = Severity::note,
         .nodes = situation.fabric.nodes,
         .summary = measured.library +
                    " ran over TCP, although RDMA is there. That slows MPI's own messages, not NCCL's.",
         .advice = "mpi"});
  }
}

}  // namespace

void find_failed_collectives(const Situation& situation, Diagnosis& diagnosis) {
  for (const Engine engine : kEngines) {
    const CollectiveTrial* trial = find_collective(situation.snapshot, situation.fabric, engine, true);
    if (trial == nullptr || situation.fabric.nodes.empty()) continue;
    if (trial->passed()) report_passing_timeout(situation, engine, diagnosis);
    if (trial->passed() && engine == Engine::nccl) judge_rails(situation, *trial, diagnosis);
    // As a mere control experiment, Gloo adds nothing by failing too.
    const bool mere_control = engine == Engine::gloo && situation.engine != engine && !trial->finished();
    if (!trial->passed() && !mere_control && !report_fallback(situation, *trial, diagnosis))
      report_failure(situation, *trial, diagnosis);
  }
  for (const Measurement& measured : situation.measurements) judge_path(situation, measured, diagnosis);
}

}  // namespace allclear
