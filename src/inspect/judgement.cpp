#include "inspect/judgement.h"

#include "explain/log_reader.h"
#include "inspect/job_state.h"
#include "inspect/phrases.h"

namespace allclear::inspect {
namespace {

constexpr double kRendezvousSeconds = 60;
constexpr size_t kMaxReadLogs = 256;

// What the ends of the job's logs say, if they settle anything.
std::optional<explain::LogFinding> read_logs(const Job& job) {
  std::map<std::string, const std::string*> texts;
  for (const Rank& rank : job.ranks) {
    const int pid = rank.look->process.pid;
    for (const LogEnd& log : rank.node->logs) {
      if (has(log.pids, pid) && !log.text.empty() && texts.size() < kMaxReadLogs)
        texts[rank.node_name + ":" + log.path] = &log.text;
    }
  }
  if (texts.empty()) return std::nullopt;
  const explain::Knowledge knowledge(explain::built_in_files());
  explain::LogReader reader(knowledge);
  for (const auto& [name, text] : texts) {
    reader.begin({.name = name, .whole = false});
    reader.add(*text);
  }
  auto findings = explain_log(reader.finish(), knowledge).findings;
  if (findings.empty() || findings[0].finding.severity != Severity::error ||
      findings[0].finding.confidence == Confidence::possible)
    return std::nullopt;
  return std::move(findings[0]);
}

// A log may hold errors that the job has long got over, so it is only evidence.
void add_logs(const Job& job, Finding& finding) {
  const auto logged = job.state == JobState::hung ? read_logs(job) : std::nullopt;
  if (logged)
    finding.evidence.push_back(fmt::format("The end of the job's log points to {}: {}", logged->finding.cause,
                                           logged->finding.summary));
}

// A launcher without ranks waits for its peers, unless its ranks are on other nodes.
std::optional<Job> job_of_launchers(const Inspection& inspection) {
  std::optional<Job> job;
  for (const NodeLook& look : inspection.looks) {
    for (const WaitingLauncher& launcher : look.launchers) {
      if (job && job->age_seconds <= launcher.age_seconds) continue;
      job = Job{.program = launcher.name,
                .age_seconds = launcher.age_seconds,
                .state = JobState::starting,
                .is_judged = launcher.age_seconds < kRendezvousSeconds,
                .remarks = {fmt::format("On {}, it has started no rank so far.",
                                        inspection.cluster.name(look.node))}};
    }
  }
  return job;
}

void add_gaps_of_job(const Job& job, std::vector<NotChecked>& gaps) {
  std::map<std::pair<std::string, std::string>, Ranks> unread;
  for (const Rank& rank : job.ranks) {
    if (rank.look->memory_denied)
      unread[{"the stacks", "this user may not read other processes' memory there; --sudo may"}].push_back(
          &rank);
    for (const NotChecked& gap : rank.look->not_checked) unread[{gap.what, gap.why}].push_back(&rank);
  }
  for (const auto& [gap, ranks] : unread)
    gaps.push_back({fmt::format("{} of {}", gap.first, ranks_text(ranks)), gap.second});
  if (!job.is_numbered && job.ranks.size() > 1)
    gaps.push_back(
        {"the numbers of the ranks",
         "nothing that could be read gives them, so they are counted in the order of nodes and pids"});
  if (!job.missing.empty() && job.state != JobState::starting)
    gaps.push_back({numbers_text(job.missing), "not found on these nodes; name all nodes of the job"});
}

void add_gaps_of_nodes(const Inspection& inspection, std::vector<NotChecked>& gaps) {
  std::map<std::pair<std::string, std::string>, Strings> unread;
  for (const NodeLook& look : inspection.looks) {
    const std::string& name = inspection.cluster.name(look.node);
    if (look.closed_processes > 0)
      unread[{"other users' jobs", "only root may read them; try --sudo"}].push_back(name);
    for (const NotChecked& gap : look.not_checked) unread[{gap.what, gap.why}].push_back(name);
  }
  for (const auto& [gap, nodes] : unread)
    gaps.push_back({fmt::format("{} on {}", gap.first, listed(nodes)), gap.second});
}

explain::LogVerdict verdict_on(const std::vector<Job>& jobs, const Inspection& inspection) {
  const auto has_state = [&](JobState state) {
    return any(jobs, [&](const Job& job) { return job.state == state; });
  };
  if (has_state(JobState::hung)) return explain::LogVerdict::broken;
  if (has_state(JobState::slow)) return explain::LogVerdict::degraded;
  const bool saw_all = inspection.looks.size() == inspection.cluster.nodes.size() &&
                       all(jobs, [](const Job& job) { return job.is_judged; });
  return !jobs.empty() && saw_all ? explain::LogVerdict::clear : explain::LogVerdict::unknown;
}

std::vector<int64_t> version_numbers(const std::string& version) {
  return mapped(split(version, "."), [](const std::string& part) { return parse_integer(part).value_or(0); });
}

}  // namespace

Judgement::Judgement(const Inspection& seen) : inspection(seen), not_checked(seen.not_checked) {
  FrameRoles roles;
  jobs = find_jobs(inspection, roles);
  for (Job& job : jobs) {
    std::optional<JobFinding> found = judge_job(job, inspection, roles);
    if (found && (found->finding.cause == "rank-died" || found->finding.cause == "rank-missing"))
      job.missing.clear();
    add_gaps_of_job(job, not_checked);
    if (!found) continue;
    job.culprits = found->ranks;
    std::ranges::sort(job.culprits);
    Finding& finding = found->finding;
    add_logs(job, finding);
    if (finding.fix.empty()) finding.fix = advice(finding.cause, finding.advice, finding.values);
    findings.push_back(std::move(*found));
  }
  if (auto starting = jobs.empty() ? job_of_launchers(inspection) : std::nullopt)
    jobs.push_back(std::move(*starting));
  std::ranges::stable_sort(findings, {}, [](const JobFinding& found) { return found.finding.severity; });
  add_gaps_of_nodes(inspection, not_checked);
  verdict = verdict_on(jobs, inspection);
}

// Up to 2.26, a query can crash a rank that is making a communicator; up to 2.29.1, one that has lost
// another; and later ones while many are being made. So all ranks must be there, alive, and past their start.
const Rank* safe_way_to_nccl(const Job& job) {
  const std::vector<int64_t> first_safe = {2, 27, 3};
  const auto is_safe = [&](const Rank& rank) {
    const bool has_lost_peer =
        any(rank.look->sockets, [](const SocketLook& socket) { return socket.unanswered; });
    if (rank.conduct != Conduct::waits || has_lost_peer) return false;
    const Spot& spot = rank.spot();
    const bool is_past_its_start =
        spot.is_running() && !spot.frames.empty() && !spot.roles.has(FrameRole::joining);
    return is_past_its_start && version_numbers(rank.look->libraries.nccl_version) >= first_safe;
  };
  const bool would_tell_more =
      !job.is_judged && !any(job.ranks, [](const Rank& rank) { return rank.look->recording.has_value(); });
  const bool is_whole = job.is_numbered && job.missing.empty() && !job.ranks.empty();
  return would_tell_more && is_whole && all(job.ranks, is_safe) ? job.ranks.data() : nullptr;
}

}  // namespace allclear::inspect
