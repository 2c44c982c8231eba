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
  const auto describe = [](const Facts& facts, const std::function<bool(const JobProcess&, bool)>& wanted) {
    Strings lines;
    for (const JobProcess& process :
         facts.processes ? facts.processes->processes : std::vector<JobProcess>{}) {
      const ProcessVerdict standing = judge_process(process, {facts.system.user});
      append(lines, evidence_if(wanted(process, standing.left_over),
                                fmt::format("{} (pid {}, user {}) holds {}; {}", process.name, process.pid,
                                            process.user, holdings_of(process), standing.why)));
    }
    return lines;
  };
  Finding* leftovers =
      blame(situation, diagnosis, {.cause = "leftover-processes", .summary = kStillRunning},
            [&](NodeId /*node*/, const Facts& facts) {
              return describe(facts, [](const JobProcess& /*process*/, bool left_over) { return left_over; });
            });
  if (leftovers != nullptr) leftovers->values["hosts"] = situation.host_arguments(leftovers->nodes);

  // A port that the user has named is a fault. A library's default may never be wanted.
  for (const bool named : {true, false}) {
    blame(situation, diagnosis,
          {.cause = "port-in-use",
           .severity = named ? Severity::warning : Severity::note,
           .summary = named ? "On {}, the port that your job is to meet on is taken."
                            : "On {}, a running program holds a port that jobs meet on by default."},
          [&](NodeId /*node*/, const Facts& facts) {
            Strings lines;
            for (const TakenPort& taken : facts.taken_ports) {
              const auto holders = [&](bool left_over) {
                return describe(facts, [&](const JobProcess& process, bool standing) {
                  return standing == left_over && has(process.ports, taken.port);
                });
              };
              if (taken.variable.empty() == named || !holders(true).empty()) continue;
              lines.push_back(
                  fmt::format("port {}{} can't be bound", taken.port, named ? " of " + taken.variable : ""));
              append(lines, holders(false));
            }
            return lines;
          });
  }
  blame(situation, diagnosis,
        {.cause = "gpu-busy",
         .severity = Severity::note,
         .summary = "On {}, a running program has the NPU driver open."},
        [&](NodeId /*node*/, const Facts& facts) {
          return describe(facts, [](const JobProcess& process, bool left_over) {
            return !left_over && holds_npu(process);
          });
        });
}

}  // namespace allclear
