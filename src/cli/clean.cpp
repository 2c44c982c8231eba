#include "cli/clean.h"

#include <unistd.h>

#include "cli/prompt.h"
#include "commands/clean.h"
#include "report/json_report.h"
#include "report/process_report.h"

namespace allclear {
namespace {

// A leftover may fork while it is being ended.
constexpr int kMaxEndings = 3;

void show_processes(const CleanOptions& options, const CleanState& state) {
  Page page(Look::of(STDOUT_FILENO));
  write_processes(state.snapshot, state.processes, page);
  if (!options.json) print(page.text(), 0);
  for (const std::string& name : options.match) {
    const auto matches = [&](const FoundProcess& found) { return has(found.process.matches, name); };
    if (any(state.processes, matches)) continue;
    remark(
        fmt::format("--match {}: nothing matched; no process runs a program or script of that name", name));
  }
}

bool agrees_to_end(Cluster& cluster, const CleanOptions& options, size_t pending) {
  if (pending == 0) return false;
  if (options.yes) return true;
  if (options.json) return false;
  return confirm(cluster, fmt::format("End the {} marked as left over?", counted(pending, "process")));
}

int report_cleaning(const CleanOptions& options, const CleanState& state, bool agreed) {
  const Situation situation(state.snapshot);
  const Diagnosis diagnosis = diagnose_cleaning(situation, state.processes, state.partly_hidden, agreed);
  const Verdict verdict = verdict_of(diagnosis);
  const int status = verdict == Verdict::broken ? kExitFailed : 0;
  if (options.json) {
    return print(json_report(situation, diagnosis, verdict, {.processes = state.processes}), status);
  }
  const CleaningTally tally{
      .agreed = agreed,
      .ended = filtered(state.processes, [](const FoundProcess& each) { return each.ended; }).size(),
      .pending = state.pending(),
      .removed_files = state.removed_files};
  return print(cleaning_report(situation, diagnosis, tally, Look::of(STDOUT_FILENO)), status);
}

int clean_cluster(Cluster& cluster, const CleanOptions& options) {
  const CleanTask task{.match = options.match, .users = options.users};
  CleanState state = find_leftovers(cluster, task);
  if (cluster.interruption() != 0) return 0;
  show_processes(options, state);

  const bool agreed = agrees_to_end(cluster, options, state.pending());
  // What appears later was not shown, so it is ended only under --yes.
  const int passes = options.yes ? kMaxEndings : 1;
  for (int pass = 0; agreed && pass < passes && state.pending() > 0 && !cluster.stopped(); ++pass) {
    end_leftovers(cluster, task, state);
  }
  if (cluster.interruption() != 0) return 0;
  return report_cleaning(options, state, agreed);
}

}  // namespace

int run_clean(const CleanOptions& options) {
  for (const std::string& name : options.match) {
    if (name.empty() || contains(name, "/"))
      return complain(
          {fmt::format("--match \"{}\": give the bare name of a program or script, such as train.py", name)});
  }
  const auto hosts = resolve_hosts(options.target);
  if (!hosts) return complain(hosts.error());
  return with_cluster(*hosts, cluster_options(options.target),
                      [&](Cluster& cluster) { return clean_cluster(cluster, options); });
}

}  // namespace allclear
