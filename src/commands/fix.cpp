#include "commands/fix.h"

#include "base/lists.h"
#include "cluster/examine.h"
#include "cluster/reach.h"
#include "rules/rules.h"

namespace allclear {
namespace {

// One fault can hide the next: no stream shows a narrow switch while a firewall stops it.
constexpr int kMaxPasses = 4;
// Each finds one or more addresses taken, and the next avoids them.
constexpr int kMaxPlans = 64;
// A node waits this long for the fresh login, besides the time that a login may take.
constexpr double kRollbackSeconds = 10;
constexpr double kRollbackSecondsPerNode = 0.5;

size_t count_faulty_ports(const Diagnosis& diagnosis, const Strings& causes) {
  size_t count = 0;
  for (const Finding& finding : diagnosis.findings)
    count += has(causes, finding.cause) ? std::max<size_t>(finding.ports.size(), 1) : 0;
  return count;
}

}  // namespace

std::optional<FixResult> RepairSession::visit(Cluster& cluster) {
  if (const Status resumed = keepers_.ask_all(cluster, {.action = RepairAction::resume}); !resumed)
    return give_up(cluster, resumed.error().within("a fresh login failed"));
  auto examined = examine(cluster, task_.check, task_.survey, Depth::proof);
  cluster.stop_showing_activity();
  if (cluster.interruption() != 0) return FixInterrupted{};
  if (!examined && keepers_.any_armed()) return give_up(cluster, examined.error());
  if (!examined) return examined.error();
  Snapshot& snapshot = *examined;
  if (snapshot.live_nodes().size() < snapshot.nodes.size() && keepers_.any_armed())
    return give_up(cluster, {"a node was lost after the change"});
  ++passes_;
  if (passes_ == 1) {
    const Assessment first_look(snapshot);
    verdict_before_ = first_look.verdict;
    diagnosis_before_ = first_look.diagnosis;
  }
  for (int plans = 0; plans < kMaxPlans; ++plans) {
    const Assessment assessment(snapshot);
    auto result = act(cluster, assessment);
    if (taken_.empty()) return result;
    append(snapshot.nodes[0].facts->administration.neighbours, std::exchange(taken_, {}));
  }
  return give_up(cluster, {"other machines have all the addresses that were tried; name those machines too"});
}

// As visit(), unless it finds that addresses of the plan are taken.
std::optional<FixResult> RepairSession::act(Cluster& cluster, const Assessment& assessment) {
  const Snapshot& snapshot = assessment.situation.snapshot;
  // A plan for some of the nodes could give away the addresses of the others.
  const bool all_reached = assessment.situation.fabric.nodes.size() == snapshot.nodes.size();
  Repairs repairs = all_reached ? without_those_made(assessment.repairs) : Repairs{};
  const bool probed = probe_addresses(cluster, snapshot, repairs.steps);
  if (!taken_.empty()) return std::nullopt;
  if (!probed && !task_.apply)
    repairs.remarks.emplace_back(
        "Only root can ask whether other machines have these addresses; --apply does that first.");
  if (passes_ == 1 || !repairs.steps.empty()) dialogue_.show_plan(assessment, repairs);
  if (!task_.apply || !all_reached) return FixPlanned{snapshot, repairs.steps, all_reached};
  if (repairs.steps.empty() || passes_ > kMaxPasses) return conclude(cluster, assessment);
  if (!dialogue_.agrees(cluster)) {
    if (!made_.empty()) return conclude(cluster, assessment);
    return give_up(cluster, {"answer y on a terminal, or add --yes"});
  }
  Status status = arm(cluster, repairs.steps);
  if (status && !probed) probe_addresses(cluster, snapshot, repairs.steps);
  if (!taken_.empty()) {
    dialogue_.tell("Another machine has " + taken_[0].text() + ". Planning again.");
    return std::nullopt;
  }
  if (status) status = apply(cluster, snapshot, repairs.steps);
  const double seconds = kRollbackSeconds + task_.connect_seconds +
                         kRollbackSecondsPerNode * static_cast<double>(cluster.size());
  if (status) status = keepers_.ask_all(cluster, {.action = RepairAction::release, .seconds = seconds});
  if (!status) return give_up(cluster, status.error());
  dialogue_.tell(fmt::format(
      "Applied. Each node rolls back unless a fresh login reaches it within {:g} s. Checking again.",
      seconds));
  return std::nullopt;
}

// Fills taken_. False if some node could not ask.
bool RepairSession::probe_addresses(Cluster& cluster, const Snapshot& snapshot, const StepsByNode& steps) {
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

// What didn't help the first time won't the second.
Repairs RepairSession::without_those_made(Repairs repairs) const {
  for (auto& entry : repairs.steps) {
    std::erase_if(entry.second, [&](const RepairStep& step) {
      return made_.contains(entry.first) &&
             any(made_.at(entry.first), [&](const RepairStep& each) { return each.command == step.command; });
    });
  }
  std::erase_if(repairs.steps, [](const auto& entry) {
    return all(entry.second, [](const RepairStep& step) { return step.kind == RepairKind::tell_manager; });
  });
  return repairs;
}

Status RepairSession::arm(Cluster& cluster, const StepsByNode& steps) {
  return keepers_.arm(cluster, mapped(steps, [](const auto& entry) { return entry.first; }),
                      [&](const std::string& node) { return dialogue_.ask_password(cluster, node); });
}

Status RepairSession::apply(Cluster& cluster, const Snapshot& snapshot, const StepsByNode& steps,
                            std::map<NodeId, Strings>* done) {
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

FixResult RepairSession::give_up(Cluster& cluster, const Error& error) {
  if (cluster.interruption() != 0) return FixInterrupted{};
  const Status rolled_back = keepers_.ask_all(cluster, {.action = RepairAction::roll_back});
  return FixGivenUp{error, !made_.empty(), rolled_back};
}

FixResult RepairSession::conclude(Cluster& cluster, const Assessment& assessment) {
  const bool helped =
      assessment.verdict < verdict_before_ ||
      (assessment.verdict == verdict_before_ &&
       count_faulty_ports(assessment.diagnosis, causes_) < count_faulty_ports(diagnosis_before_, causes_));
  if (!made_.empty() && !helped) return give_up(cluster, {"the repairs didn't help"});
  const bool changed = !made_.empty();
  const Repairs files = task_.persist ? plan_persistence(assessment.situation.snapshot) : Repairs{};
  std::map<NodeId, Strings> written;
  Status status = arm(cluster, files.steps);
  if (status) status = apply(cluster, assessment.situation.snapshot, files.steps, &written);
  if (status) status = keepers_.ask_all(cluster, {.action = RepairAction::keep});
  if (!status) return give_up(cluster, status.error());
  return FixKept{assessment.situation.snapshot, made_, changed, written, files.remarks};
}

}  // namespace allclear
