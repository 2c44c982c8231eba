#include "cli/fix.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/lists.h"
#include "cli/output.h"
#include "cli/prompt.h"
#include "cli/undo.h"
#include "cluster/examine.h"
#include "cluster/keepers.h"
#include "cluster/reach.h"
#include "report/json_report.h"
#include "report/repair_report.h"
#include "report/terminal_report.h"
#include "rules/rules.h"

namespace allclear {
namespace {

// One fault can hide the next: no stream shows a narrow switch while a firewall stops it.
constexpr int kMostPasses = 4;
// Each finds one or more addresses taken, and the next avoids them.
constexpr int kMaxPlans = 64;

size_t count_faulty_ports(const Diagnosis& diagnosis, const Strings& causes) {
  size_t count = 0;
  for (const Finding& finding : diagnosis.findings)
    count += has(causes, finding.cause) ? std::max<size_t>(finding.ports.size(), 1) : 0;
  return count;
}

class Fixing {
 public:
  explicit Fixing(const FixOptions& options) : options_(options) {}

  // All that one login does. None: a fresh login must follow.
  std::optional<int> visit(Cluster& cluster) {
    if (const Status resumed = keepers_.ask_all(cluster, {.action = RepairAction::resume}); !resumed)
      return give_up(cluster, resumed.error().within("a fresh login failed"));
    auto examined = examine(cluster, request_for(options_.target), survey_for(options_.target), Depth::proof);
    cluster.stop_showing_activity();
    if (cluster.interruption() != 0) return 0;
    if (!examined)
      return keepers_.any_armed() ? give_up(cluster, examined.error()) : complain(examined.error());
    Snapshot& snapshot = *examined;
    if (snapshot.live_nodes().size() < snapshot.nodes.size() && keepers_.any_armed())
      return give_up(cluster, {"a node was lost after the change"});
    if (passes_++ == 0) {
      const Assessment first_look(snapshot);
      before_ = {first_look.verdict, first_look.diagnosis};
    }
    for (int plans = 0; plans < kMaxPlans; ++plans) {
      const Assessment assessment(snapshot);
      const std::optional<int> status = act(cluster, assessment);
      if (taken_.empty()) return status;
      append(snapshot.nodes[0].facts->administration.neighbours, std::exchange(taken_, {}));
    }
    return give_up(cluster,
                   {"other machines have all the addresses that were tried; name those machines too"});
  }

 private:
  // As visit(), unless it finds that addresses of the plan are taken.
  std::optional<int> act(Cluster& cluster, const Assessment& assessment) {
    const Snapshot& snapshot = assessment.situation.snapshot;
    // A plan for some of the nodes could give away the addresses of the others.
    const bool all_reached = assessment.situation.fabric.nodes.size() == snapshot.nodes.size();
    Repairs repairs = all_reached ? without_those_made(assessment.repairs) : Repairs{};
    const bool probed = probe_addresses(cluster, snapshot, repairs.steps);
    if (!taken_.empty()) return std::nullopt;
    if (!probed && !options_.apply)
      repairs.remarks.emplace_back(
          "Only root can ask whether other machines have these addresses; --apply does that first.");
    if (passes_ == 1 || !repairs.steps.empty()) say(repair_report(assessment, repairs, look()));
    if (!options_.apply || !all_reached) {
      if (!repairs.steps.empty())
        say("\n  Nothing was changed. To run these with a rollback timer, add --apply.\n");
      const int status = all_reached ? 0 : kExitFailed;
      return options_.json ? print(json_report(assessment, {.repairs = repairs.steps}), status) : status;
    }
    if (repairs.steps.empty() || passes_ > kMostPasses) return conclude(cluster, assessment);
    if (!options_.yes && !confirm(cluster, "Run these commands?")) {
      if (!made_.empty()) return conclude(cluster, assessment);
      return give_up(cluster, {"answer y on a terminal, or add --yes"});
    }
    Status status = arm(cluster, repairs.steps);
    if (status && !probed) probe_addresses(cluster, snapshot, repairs.steps);
    if (!taken_.empty()) {
      say("\n  Another machine has " + taken_[0].text() + ". Planning again.\n");
      return std::nullopt;
    }
    if (status) status = apply(cluster, snapshot, repairs.steps);
    const double seconds = 10 + options_.target.connect_seconds + static_cast<double>(cluster.size()) / 2;
    if (status) status = keepers_.ask_all(cluster, {.action = RepairAction::release, .seconds = seconds});
    if (!status) return give_up(cluster, status.error());
    say(fmt::format(
        "\n  Applied. Each node rolls back unless a fresh login reaches it within {:g} s. Checking again.\n",
        seconds));
    return std::nullopt;
  }

  // Fills taken_. False if some node could not ask.
  bool probe_addresses(Cluster& cluster, const Snapshot& snapshot, const StepsByNode& steps) {
    // One that only moves from another port would be answered for by its own node.
    const auto is_new_address = [&](const RepairStep& step) {
      return step.added_address && all(snapshot.live_nodes(), [&](NodeId node) {
               return snapshot.facts(node).interface_with(step.added_address->ip) == nullptr;
             });
    };
    Keepers::Requests requests;
    for (const auto& [node, own] : steps) {
      const auto additions = filtered(own, is_new_address);
      if (!additions.empty()) requests[node] = {.action = RepairAction::probe, .steps = additions};
    }
    const Keepers::Probed probed = keepers_.probe(cluster, requests);
    taken_ = probed.taken;
    return probed.complete;
  }

  [[nodiscard]] int text_fd() const { return options_.json ? STDERR_FILENO : STDOUT_FILENO; }
  [[nodiscard]] Look look() const { return Look::of(text_fd()); }
  void say(const std::string& text) const { (void)write_all(text_fd(), text); }

  // What didn't help the first time won't the second.
  [[nodiscard]] Repairs without_those_made(Repairs repairs) const {
    for (auto& entry : repairs.steps) {
      std::erase_if(entry.second, [&](const RepairStep& step) {
        return made_.contains(entry.first) && any(made_.at(entry.first), [&](const RepairStep& each) {
                 return each.command == step.command;
               });
      });
    }
    std::erase_if(repairs.steps, [](const auto& entry) {
      return all(entry.second, [](const RepairStep& step) { return step.kind == RepairKind::tell_manager; });
    });
    return repairs;
  }

  Status arm(Cluster& cluster, const StepsByNode& steps) {
    return keepers_.arm(cluster, mapped(steps, [](const auto& entry) { return entry.first; }),
                        [&](const std::string& node) { return ask_sudo_password(cluster, node); });
  }

  Status apply(Cluster& cluster, const Snapshot& snapshot, const StepsByNode& steps,
               std::map<NodeId, Strings>* done = nullptr) {
    const auto hosts = mapped(snapshot.live_nodes(), [&](NodeId node) {
      return RepairedHost{host_argument(snapshot.nodes[node].host), snapshot.facts(node).identity.host_name};
    });
    Keepers::Requests requests;
    for (const auto& [node, own] : steps) {
      requests[node] = {.action = RepairAction::apply, .steps = own, .hosts = hosts};
      append(made_[node], own);
      for (const RepairStep& step : own) add_once(causes_, step.cause);
    }
    return keepers_.ask(cluster, requests, done);
  }

  int give_up(Cluster& cluster, const Error& error) {
    if (cluster.interruption() != 0) return 0;
    complain(error);
    const Status restored = keepers_.ask_all(cluster, {.action = RepairAction::roll_back});
    if (!restored) complain(restored.error().within("rolling back"));
    remark(made_.empty() ? "nothing was changed"
           : restored    ? "all changes were rolled back"
                         : "a node that can't be reached rolls back by itself");
    return kExitFailed;
  }

  int conclude(Cluster& cluster, const Assessment& assessment) {
    const bool helped =
        assessment.verdict < before_.first ||
        (assessment.verdict == before_.first &&
         count_faulty_ports(assessment.diagnosis, causes_) < count_faulty_ports(before_.second, causes_));
    if (!made_.empty() && !helped) return give_up(cluster, {"the repairs didn't help"});
    const bool changed = !made_.empty();
    const Repairs files = options_.persist ? plan_persistence(assessment.situation.snapshot) : Repairs{};
    std::map<NodeId, Strings> written;
    Status status = arm(cluster, files.steps);
    if (status) status = apply(cluster, assessment.situation.snapshot, files.steps, &written);
    if (status) status = keepers_.ask_all(cluster, {.action = RepairAction::keep});
    if (!status) return give_up(cluster, status.error());

    if (changed) say(terminal_report(assessment, look()));
    say(done_report(assessment.situation, written, look()));
    for (const std::string& line : files.remarks) say("  " + printable(line) + "\n");
    const char* how_long = !options_.persist       ? "kept until reboot; add --persist for longer"
                           : files.remarks.empty() ? "kept and persisted"
                                                   : "kept, but not all are known to outlast a reboot";
    if (!made_.empty())
      say(fmt::format("\n  The repairs are {}.\n  To take them back: allclear fix {} --undo\n", how_long,
                      printable(assessment.situation.host_arguments(assessment.situation.fabric.nodes))));
    const int exit = assessment.verdict <= Verdict::usable ? 0 : kExitFailed;
    return options_.json ? print(json_report(assessment, {.repairs = made_, .applied = true}), exit) : exit;
  }

  const FixOptions& options_;
  Keepers keepers_;
  std::pair<Verdict, Diagnosis> before_;
  StepsByNode made_;
  Strings causes_;
  std::vector<IpAddress> taken_;  // Of the last plan, by other machines.
  int passes_ = 0;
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
  Fixing fixing(options);
  if (options.undo)
    return with_cluster(*hosts, settings, [&](Cluster& cluster) { return undo_repairs(cluster, options); });
  for (;;) {
    if (const auto status =
            with_cluster(*hosts, settings, [&](Cluster& cluster) { return fixing.visit(cluster); }))
      return *status;
  }
}

}  // namespace allclear
