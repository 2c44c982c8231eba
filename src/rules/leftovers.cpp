#include "rules/leftovers.h"

#include "rules/blame.h"
#include "rules/rules.h"

namespace allclear {
namespace {

constexpr const char* kStillRunning = "Processes of an earlier job are still running on {}.";

// A device that several can use at once is not in the way. GPUs are judged by their memory.
bool holds_npu(const JobProcess& process) {
  return any(process.devices, [](const std::string& device) { return contains(device, "davinci"); });
}

enum class Standing { left_over, running };

// One line for each process of that standing that passes the test.
Strings describe_processes(const Facts& facts, Standing wanted,
                           const std::function<bool(const JobProcess&)>& test) {
  Strings evidence;
  if (!facts.processes) return evidence;
  for (const JobProcess& process : facts.processes->processes) {
    const ProcessVerdict verdict = judge_process(process, {facts.system.user});
    if (verdict.left_over != (wanted == Standing::left_over) || !test(process)) continue;
    evidence.push_back(fmt::format("{} (pid {}, user {}) holds {}; {}", process.name, process.pid,
                                   process.user, holdings_of(process), verdict.why));
  }
  return evidence;
}

// Those that a variable names, or else the libraries' defaults. One that a leftover holds is left to that
// finding.
Strings describe_taken_ports(const Facts& facts, bool named) {
  Strings evidence;
  for (const TakenPort& taken : facts.taken_ports) {
    const auto holds_it = [&](const JobProcess& process) { return has(process.ports, taken.port); };
    if (taken.variable.empty() == named || !describe_processes(facts, Standing::left_over, holds_it).empty())
      continue;
    evidence.push_back(
        fmt::format("port {}{} can't be bound", taken.port, named ? " of " + taken.variable : ""));
    append(evidence, describe_processes(facts, Standing::running, holds_it));
  }
  return evidence;
}

}  // namespace

ProcessVerdict judge_process(const JobProcess& process, const Strings& users) {
  const bool orphaned = process.role != ProcessRole::other && process.launcher_state == LauncherState::gone;
  if (process.serves_sessions) return {false, "sessions depend on it"};
  if (process.detached && !process.named)
    return {false, "its launcher has gone, but it was detached on purpose, as a daemon is"};
  if (!orphaned && !process.named) return {false, process.evidence};
  const std::string why =
      orphaned ? fmt::format("a {} of {}, and {}", name_of(process.role), process.launcher, process.evidence)
               : "--match names it";
  if (!has(users, process.user)) return {false, fmt::format("{}, but it belongs to {}", why, process.user)};
  return {true, why};
}

std::string holdings_of(const JobProcess& process) {
  // Whoever uses a GPU also has the driver's control devices open.
  Strings items = filtered(process.devices, [](const std::string& device) {
    return device != "/dev/nvidiactl" && !device.starts_with("/dev/nvidia-");
  });
  if (items.empty()) items = process.devices;
  for (const int port : process.ports) items.push_back(fmt::format("port {}", port));
  append(items, process.shared_memory);
  return items.empty() ? "nothing" : listed(items, 4);
}

Diagnosis diagnose_cleaning(const Situation& situation, const std::vector<FoundProcess>& processes,
                            const NodeIds& partly_hidden, bool tried) {
  Diagnosis diagnosis;
  find_unreached_nodes(situation, diagnosis);
  Finding finding{.cause = "leftover-processes", .severity = tried ? Severity::error : Severity::warning};
  for (const FoundProcess& found : processes) {
    if (!found.standing.left_over || found.ended) continue;
    finding.nodes.push_back(found.node);
    finding.evidence.push_back(fmt::format("{}: {} (pid {}): {}", situation.snapshot.name(found.node),
                                           found.process.name, found.process.pid,
                                           found.survival.empty() ? found.standing.why : found.survival));
  }
  finding.nodes = distinct(finding.nodes);
  finding.summary =
      fmt::format(fmt::runtime(tried ? "Some leftovers on {} could not be ended." : kStillRunning),
                  situation.names(finding.nodes));
  if (!tried) finding.advice = "confirm";
  if (!finding.nodes.empty()) diagnosis.findings.push_back(finding);
  finish_findings(situation, diagnosis);
  if (!partly_hidden.empty()) {
    diagnosis.not_checked.push_back(
        {"other users' processes",
         "on " + situation.names(distinct(partly_hidden)) + ", only root can see what they hold"});
  }
  return diagnosis;
}

void find_leftovers(const Situation& situation, Diagnosis& diagnosis) {
  Finding* leftovers = blame(situation, diagnosis, {.cause = "leftover-processes", .summary = kStillRunning},
                             [](NodeId /*node*/, const Facts& facts) {
                               return describe_processes(facts, Standing::left_over,
                                                         [](const JobProcess& /*each*/) { return true; });
                             });
  if (leftovers != nullptr) leftovers->values["hosts"] = situation.host_arguments(leftovers->nodes);

  // A port that the user has named is a fault. A library's default may never be wanted.
  blame(situation, diagnosis,
        {.cause = "port-in-use", .summary = "On {}, the port that your job is to meet on is taken."},
        [](NodeId /*node*/, const Facts& facts) { return describe_taken_ports(facts, true); });
  blame(situation, diagnosis,
        {.cause = "port-in-use",
         .severity = Severity::note,
         .summary = "On {}, a running program holds a port that jobs meet on by default."},
        [](NodeId /*node*/, const Facts& facts) { return describe_taken_ports(facts, false); });
  blame(situation, diagnosis,
        {.cause = "gpu-busy",
         .severity = Severity::note,
         .summary = "On {}, a running program has the NPU driver open."},
        [](NodeId /*node*/, const Facts& facts) {
          return describe_processes(facts, Standing::running, holds_npu);
        });
}

}  // namespace allclear
