#include "cli/undo.h"

#include <unistd.h>

#include "cli/prompt.h"
#include "cli/unreached.h"
#include "cluster/keepers.h"
#include "cluster/reach.h"
#include "report/json_report.h"
#include "report/repair_report.h"
#include "rules/situation.h"

namespace allclear {
namespace {

// Without hosts, only this machine is looked at, and that is seldom all that was repaired.
Status check_hosts_are_named(const Situation& situation, const TargetOptions& target,
                             const NodeIds& repaired) {
  const Strings left_out = hosts_left_out_of_undo(situation.snapshot);
  const std::string all_hosts =
      situation.host_arguments(situation.fabric.nodes) + " " + join(mapped(left_out, shell_quote), " ");
  const bool none_named =
      target.hosts.empty() && target.hostfiles.empty() && situation.snapshot.nodes.size() == 1;
  if (none_named && !left_out.empty())
    return Error{fmt::format("other hosts were repaired together with this one; run: allclear fix {} --undo",
                             all_hosts)};
  if (none_named && (repaired.empty() || situation.snapshot.facts(0).administration.repaired_with.empty()))
    return Error{"name the hosts that were repaired, as in: allclear fix node1 node2 --undo"};
  if (!left_out.empty()) remark("the repairs on " + listed(left_out) + " stay, as you haven't named them");
  return Done{};
}

}  // namespace

int undo_repairs(Cluster& cluster, const FixOptions& options) {
  const Snapshot snapshot{.nodes =
                              reach_and_survey(cluster, {.gpus = false, .libraries = false, .mpi = false})};
  cluster.stop_showing_activity();
  const Situation situation(snapshot);
  const Diagnosis diagnosis = diagnose_unreached(snapshot);
  report_to_stderr(diagnosis);
  if (cluster.stopped()) return kExitFailed;
  if (!diagnosis.findings.empty())
    return options.json ? print(json_report(situation, diagnosis, Verdict::broken, {}), kExitFailed)
                        : kExitFailed;

  const NodeIds nodes =
      situation.nodes_where([](const Facts& facts) { return facts.administration.has_undo_record; });
  if (const Status named = check_hosts_are_named(situation, options.target, nodes); !named)
    return complain(named.error());
  const Strings obstacles = obstacles_to_undo(snapshot);
  if (!obstacles.empty())
    return complain({join(first_few(obstacles), "\n") + "\nnothing was undone"}, kExitFailed);

  const int text_fd = options.json ? STDERR_FILENO : STDOUT_FILENO;
  if (nodes.empty()) (void)write_all(text_fd, "\n  There is nothing to undo.\n");
  if (!nodes.empty() && !options.yes &&
      !confirm(cluster, "Undo all repairs on " + situation.names(nodes) + "?"))
    return complain({"nothing was changed; answer y on a terminal, or add --yes"}, kExitFailed);
  Keepers keepers;
  Keepers::Requests requests;
  for (const NodeId node : nodes) requests[node] = {.action = RepairAction::undo};
  std::map<NodeId, Strings> done;
  Status status =
      keepers.arm(cluster, nodes, [&](const std::string& node) { return ask_sudo_password(cluster, node); });
  if (status) status = keepers.ask(cluster, requests, &done);
  (void)write_all(text_fd, done_report(situation, done, Look::of(text_fd)));
  if (!status) return complain(status.error(), kExitFailed);
  return options.json ? print(json_report(situation, diagnosis, Verdict::clear, {}), 0) : 0;
}

}  // namespace allclear
