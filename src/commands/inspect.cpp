#include "commands/inspect.h"

#include "cluster/delivery.h"
#include "inspect/judgement.h"
#include "model/dates.h"

namespace allclear {
namespace {

constexpr double kGreetingSeconds = 35;
constexpr double kNtpErrorSeconds = 1e-3;
// For naming the frames of many ranks, on a node whose CPUs are all taken.
constexpr double kSpareLookSeconds = 20;

template <typename Visits, typename Test>
auto visits_where(Visits& visits, Test test) {
  std::vector<typename Visits::mapped_type*> chosen;
  for (auto& entry : visits) {
    if (entry.second.report && test(entry.second)) chosen.push_back(&entry.second);
  }
  return chosen;
}

template <typename Visits>
auto live_visits(Visits& visits) {
  return visits_where(visits, [](const auto&) { return true; });
}

}  // namespace

// False if the look is given up.
bool Inspector::exchange(const std::vector<Visit*>& visits,
                         const std::function<LookRequest(const Visit&)>& request_for, double seconds) {
  for (Visit* visit : visits) {
    visit->asked_at = wall_clock();
    visit->answered_at = 0;
    visit->task->send(request_for(*visit));
  }
  cluster_.wait(
      [&] {
        for (Visit* visit : visits) {
          if (visit->answered_at == 0 && visit->task->answered()) visit->answered_at = wall_clock();
        }
        is_given_up_ = is_given_up_ || !task_.is_wanted();
        return is_given_up_ || all(visits, [](const Visit* visit) { return visit->answered_at != 0; });
      },
      Deadline::in(seconds));
  for (Visit* visit : visits) visit->report = visit->task->receive<LookReport>();
  is_given_up_ = is_given_up_ || cluster_.stopped();
  return !is_given_up_;
}

// Where sudo refuses, the look goes on without it.
void Inspector::obtain_root(Visits& visits, Inspection& inspection) {
  const auto greeting = [](const Visit& visit) {
    return LookRequest{.sudo = true, .password = visit.request.password};
  };
  exchange(live_visits(visits), greeting, kGreetingSeconds);
  std::vector<Visit*> locked =
      visits_where(visits, [](const Visit& visit) { return visit.report->needs_password; });
  if (!locked.empty() && !password_) {
    const auto* entry = first(visits, [&](const auto& each) { return &each.second == locked[0]; });
    password_ = task_.ask_password(cluster_, nodes_.name(entry->first));
  }
  if (!locked.empty() && password_) {
    for (Visit* visit : locked) visit->request.password = password_;
    // One node first, so that a mistyped password counts against no more than one account.
    exchange({locked[0]}, greeting, kGreetingSeconds);
    const bool is_right = locked[0]->report && locked[0]->report->error.empty();
    if (is_right) exchange({locked.begin() + 1, locked.end()}, greeting, kGreetingSeconds);
    if (!is_right) password_.reset();
  }
  for (auto& [node, visit] : visits) {
    if (!visit.report || visit.report->error.empty()) continue;
    inspection.not_checked.push_back(
        {"what only root may read on " + nodes_.name(node), visit.report->error});
    visit.request.sudo = false;
    visit.request.password.reset();
  }
}

void Inspector::bring_elfutils(Visits& visits) {
  NodeIds lacking;
  for (const auto& [node, visit] : visits) {
    if (visit.report && !visit.report->has_elfutils) lacking.push_back(node);
  }
  const std::vector<Result<std::string>> directories = deliver(kElfutilsBundle, cluster_, nodes_, lacking);
  for (size_t i = 0; i < lacking.size(); ++i)
    visits.at(lacking[i]).request.elfutils = directories[i].value_or("");
}

void Inspector::ask_nccl(Visits& visits, Inspection& inspection) {
  std::vector<NcclStatus> answers;
  const inspect::Judgement judgement(inspection);
  for (const inspect::Job& job : judgement.jobs) {
    const inspect::Rank* rank = inspect::safe_way_to_nccl(job);
    // The ranks of a node share the port, so with two jobs there the other one might answer.
    const auto is_of_job = [&](const RankLook& look) {
      return look.libraries.ras_port == 0 ||
             any(job.ranks, [&](const inspect::Rank& each) { return each.look == &look; });
    };
    if (rank == nullptr || !all(rank->node->ranks, is_of_job) || rank->node->closed_processes > 0) continue;
    Visit& visit = visits.at(rank->node->node);
    visit.request.ras_port = rank->look->libraries.ras_port;
    visit.request.ras_pid = rank->look->process.pid;
    if (!visit.report || !exchange({&visit}, std::mem_fn(&Visit::request), kGreetingSeconds)) continue;
    if (visit.report) answers.push_back({rank->node->node, visit.request.ras_pid, visit.report->nccl_status});
  }
  inspection.nccl = std::move(answers);
}

// False if the look is given up.
bool Inspector::compare_clocks(Visits& visits) {
  const auto greeting = [](const Visit&) { return LookRequest{}; };
  // The first answer waits for the task to start, so the second tells the time.
  for (int round = 0; round < 2; ++round) {
    if (!exchange(live_visits(visits), greeting, kGreetingSeconds)) return false;
  }
  for (Visit* visit : live_visits(visits)) {
    const double one_way = (visit->answered_at - visit->asked_at) / 2;
    const double offset = visit->report->clock - visit->asked_at - one_way;
    // Clocks that may agree are taken to, as NTP is more exact than this.
    const bool may_agree = std::abs(offset) <= one_way;
    visit->clock_offset = may_agree ? 0 : offset;
    visit->clock_error = may_agree ? std::min(one_way, kNtpErrorSeconds) : one_way;
  }
  return true;
}

void Inspector::collect_looks(Visits& visits, Inspection& inspection) const {
  for (auto& [node, visit] : visits) {
    const std::string error = visit.report ? visit.report->error : visit.report.error().message;
    if (!error.empty() || !is_sound(visit.report->look)) {
      inspection.not_checked.push_back(
          {"the jobs on " + nodes_.name(node), error.empty() ? "its answer makes no sense" : error});
      continue;
    }
    NodeLook& look = inspection.looks.emplace_back(std::move(visit.report->look));
    look.node = node;
    look.clock_offset = visit.clock_offset;
    look.clock_error = visit.clock_error;
  }
}

std::optional<Inspection> Inspector::look() {
  is_given_up_ = false;
  Inspection inspection{
      .allclear_inspection = kInspectionFormat, .cluster = nodes_, .look_seconds = task_.request.seconds};
  inspection.cluster.date = current_date();
  Visits visits;
  for (const NodeId node : nodes_.live_nodes())
    visits[node] = {.task = start_task(cluster_.node(node), "look"), .request = task_.request};

  if (task_.request.sudo) obtain_root(visits, inspection);
  if (!compare_clocks(visits)) return std::nullopt;
  bring_elfutils(visits);
  const double seconds = task_.request.seconds + kSpareLookSeconds;
  if (!exchange(live_visits(visits), std::mem_fn(&Visit::request), seconds)) return std::nullopt;
  collect_looks(visits, inspection);

  const auto has_ras = [](const NodeLook& look) {
    return any(look.ranks, [](const RankLook& rank) { return rank.libraries.ras_port != 0; });
  };
  if (any(inspection.looks, has_ras)) ask_nccl(visits, inspection);
  return inspection;
}

}  // namespace allclear
