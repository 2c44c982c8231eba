#include "cli/fix.h"

#include <unistd.h>

#include "cli/output.h"
#include "cli/prompt.h"
#include "cli/undo.h"
#include "commands/fix.h"
#include "report/json_report.h"
#include "report/repair_report.h"
#include "report/terminal_report.h"

namespace allclear {
namespace {

// Prints each kind of result, and returns its exit status.
class FixReporter {
 public:
  explicit FixReporter(const FixOptions& options) : options_(options) {}

  [[nodiscard]] FixDialogue dialogue() const {
    return {.show_plan = [this](const Assessment& assessment,
                                const Repairs& repairs) { say(repair_report(assessment, repairs, look())); },
            .tell = [this](const std::string& sentence) { say("\n  " + sentence + "\n"); },
            .agrees =
                [this](Cluster& cluster) { return options_.yes || confirm(cluster, "Run these commands?"); },
            .ask_password = ask_sudo_password};
  }

  int operator()(const FixInterrupted& /*result*/) const { return 0; }

  int operator()(const Error& error) const { return complain(error); }

  int operator()(const FixPlanned& result) const {
    if (!result.steps.empty())
      say("  Nothing was changed. To run these with a rollback timer, add --apply.\n");
    const int status = result.all_reached ? 0 : kExitFailed;
    if (!options_.json) return status;
    return print(json_report(Assessment(result.snapshot), {.repairs = result.steps}), status);
  }

  int operator()(const FixGivenUp& result) const {
    complain(result.error);
    if (!result.rolled_back) complain(result.rolled_back.error().within("rolling back"));
    if (!result.changed) {
      remark("nothing was changed");
    } else if (result.rolled_back) {
      remark("all changes were rolled back");
    } else {
      remark("a node that can't be reached rolls back by itself");
    }
    return kExitFailed;
  }

  int operator()(const FixKept& result) const {
    const Assessment assessment(result.snapshot);
    const Situation& situation = assessment.situation;
    if (result.changed_network) say(terminal_report(assessment, look()));
    say(done_report(situation, result.written, look()));
    for (const std::string& line : result.persistence_remarks) say("  " + printable(line) + "\n");
    if (!result.made.empty()) {
      say(fmt::format("\n  The repairs are {}.\n  To take them back: allclear fix {} --undo\n",
                      lifetime(result), printable(situation.host_arguments(situation.fabric.nodes))));
    }
    const int status = assessment.verdict <= Verdict::usable ? 0 : kExitFailed;
    if (!options_.json) return status;
    return print(json_report(assessment, {.repairs = result.made, .applied = true}), status);
  }

 private:
  [[nodiscard]] const char* lifetime(const FixKept& result) const {
    if (!options_.persist) return "kept until reboot; add --persist for longer";
    if (result.persistence_remarks.empty()) return "kept and persisted";
    return "kept, but not all are known to outlast a reboot";
  }

  [[nodiscard]] int text_fd() const { return options_.json ? STDERR_FILENO : STDOUT_FILENO; }
  [[nodiscard]] Look look() const { return Look::of(text_fd()); }
  void say(const std::string& text) const { (void)write_all(text_fd(), text); }

  const FixOptions& options_;
};

}  // namespace

int run_fix(const FixOptions& options) {
  // Slurm or a pod would end the rollback timer together with the login.
  TargetOptions target = options.target;
  target.ssh |= options.apply || options.undo;
  if (target.access.replaces_ssh() && (options.apply || options.undo))
    return complain({"changes need ssh, which alone can prove that a node is still reachable; drop --exec"});
  if (target.access.has_second_step()) {
    remark("the network belongs to the nodes, so fix stays outside the container");
    target.access = {};
  }
  const auto hosts = resolve_hosts(target);
  if (!hosts) return complain(hosts.error());
  ClusterOptions settings = cluster_options(options.target);
  // From the first login on, so that a user who can log in only through a shared connection learns it in
  // time.
  settings.timeouts.fresh_login = options.apply;
  if (options.undo)
    return with_cluster(*hosts, settings, [&](Cluster& cluster) { return undo_repairs(cluster, options); });

  const FixTask task{.check = request_for(options.target),
                     .survey = survey_for(options.target),
                     .apply = options.apply,
                     .persist = options.persist,
                     .connect_seconds = options.target.connect_seconds};
  const FixReporter reporter(options);
  RepairSession session(task, reporter.dialogue());
  std::optional<FixResult> result;
  while (!result) {
    result = with_cluster(*hosts, settings, [&](Cluster& cluster) { return session.visit(cluster); });
  }
  return std::visit(reporter, *result);
}

}  // namespace allclear
