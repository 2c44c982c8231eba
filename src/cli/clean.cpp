#include "cli/clean.h"

#include <unistd.h>

#include "cli/prompt.h"
#include "cluster/reach.h"
#include "report/json_report.h"
#include "report/process_report.h"

namespace allclear {
namespace {

constexpr double kAnswerSeconds = 60;
// A leftover may fork while it is being ended.
constexpr int kMostEndings = 3;

class Cleaning {
 public:
  Cleaning(Cluster& cluster, const CleanOptions& options) : cluster_(cluster), options_(options) {}

  int run() {
    snapshot_.nodes =
        reach_and_survey(cluster_, {.gpus = false, .libraries = false, .mpi = false, .processes = false});
    look();
    cluster_.stop_showing_activity();
    if (cluster_.interruption() != 0) return 0;
    Page page(Look::of(STDOUT_FILENO));
    write_processes(snapshot_, found_, page);
    if (!options_.json) print(page.text(), 0);
    for (const std::string& name : options_.match) {
      const bool matched =
          any(found_, [&](const FoundProcess& found) { return has(found.process.matches, name); });
      if (!matched)
        remark(fmt::format("--match {}: nothing matched; no process runs a program or script of that name",
                           name));
    }

    const bool agreed =
        pending() > 0 &&
        (options_.yes || (!options_.json && confirm(cluster_, fmt::format("End the {} marked as left over?",
                                                                          counted(pending(), "process")))));
    // What appears later was not shown, so it is ended only under --yes.
    for (int pass = 0;
         agreed && pass < (options_.yes ? kMostEndings : 1) && pending() > 0 && !cluster_.stopped(); ++pass) {
      end_pending();
      look();
    }
    return cluster_.interruption() != 0 ? 0 : report(agreed);
  }

 private:
  static bool is_pending(const FoundProcess& found) {
    return found.standing.left_over && !found.ended && found.survival.empty();
  }
  [[nodiscard]] size_t pending() const {
    return static_cast<size_t>(std::count_if(found_.begin(), found_.end(), is_pending));
  }

  // Sends each node its request, if it has one, and hands the answers to `use`.
  template <typename Answer, typename Request, typename Use>
  void ask(const char* task, const std::map<NodeId, Request>& requests, Use use) {
    std::vector<Process> tasks(cluster_.size());
    for (const auto& [node, request] : requests)
      (tasks[node] = start_task(cluster_.node(node), task))->send(request);
    cluster_.wait_for_answers(tasks, kAnswerSeconds);
    for (const auto& entry : requests) {
      const auto answer = tasks[entry.first]->template receive<Answer>();
      if (answer) use(entry.first, *answer);
      if (!answer && !cluster_.stopped())
        cluster_.node(entry.first).abandon(Stage::trials, answer.error().message);
    }
    record_losses(cluster_, snapshot_.nodes);
  }

  // Adds the processes that are new since the last look.
  void look() {
    std::map<NodeId, ProcessRequest> requests;
    for (const NodeId node : snapshot_.live_nodes()) requests[node].names = options_.match;
    ask<ProcessSurvey>("processes", requests, [&](NodeId node, const ProcessSurvey& survey) {
      Strings users = options_.users;
      users.push_back(snapshot_.facts(node).system.user);
      if (survey.unreadable > 0) add_once(partly_hidden_, node);
      for (const JobProcess& process : survey.processes) {
        FoundProcess* known = first(found_, [&](const FoundProcess& each) {
          return each.node == node && each.process.pid == process.pid &&
                 each.process.start_ticks == process.start_ticks;
        });
        // A rank whose launcher has just been ended by --match is left over now.
        if (known == nullptr) known = &found_.emplace_back(FoundProcess{.node = node});
        known->process = process;
        known->standing = judge_process(process, users);
      }
    });
  }

  void end_pending() {
    std::map<NodeId, EndRequest> requests;
    for (const FoundProcess& found : filtered(found_, is_pending))
      requests[found.node].processes.push_back(found.process);
    ask<EndReport>("end", requests, [&](NodeId node, const EndReport& report) {
      removed_files_ += report.removed_files.size();
      for (FoundProcess& found : found_) {
        if (found.node != node || !is_pending(found)) continue;
        const Survivor* survivor =
            first(report.survivors, [&](const Survivor& each) { return each.pid == found.process.pid; });
        found.ended = survivor == nullptr;
        if (survivor != nullptr) found.survival = survivor->why;
      }
    });
  }

  int report(bool agreed) {
    const Situation situation(snapshot_);
    const Diagnosis diagnosis = diagnose_cleaning(situation, found_, partly_hidden_, agreed);
    const Verdict verdict = verdict_of(diagnosis);
    const int status = verdict == Verdict::broken ? kExitFailed : 0;
    if (options_.json)
      return print(json_report(situation, diagnosis, verdict, {.processes = found_}), status);

    const CleaningTally tally{
        .agreed = agreed,
        .ended = filtered(found_, [](const FoundProcess& each) { return each.ended; }).size(),
        .pending = pending(),
        .removed_files = removed_files_};
    return print(cleaning_report(situation, diagnosis, tally, Look::of(STDOUT_FILENO)), status);
  }

  Cluster& cluster_;
  const CleanOptions& options_;
  Snapshot snapshot_;
  std::vector<FoundProcess> found_;
  NodeIds partly_hidden_;
  size_t removed_files_ = 0;
};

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
                      [&](Cluster& cluster) { return Cleaning(cluster, options).run(); });
}

}  // namespace allclear
