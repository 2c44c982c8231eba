#include "cli/job_watch.h"

#include <unistd.h>

#include "commands/inspect.h"
#include "report/inspection_report.h"

namespace allclear {
namespace {

// The next look may be this far off.
constexpr double kNextLookSeconds = 30;
// A job that prints may only be waiting for one rank's evaluation or checkpoint.
constexpr double kRoutineStandstillSeconds = 120;
constexpr std::array kRecorderSizes = {"TORCH_FR_BUFFER_SIZE", "TORCH_NCCL_TRACE_BUFFER_SIZE"};
// Newer versions have this by default.
constexpr const char* kRecorderSize = "2000";

bool is_timeout_near(const inspect::Job& job) {
  return any(job.ranks, [](const inspect::Rank& rank) {
    const RecordedCall* call = rank.unfinished_call();
    return call != nullptr && call->started + call->timeout_seconds < rank.node->ended + kNextLookSeconds;
  });
}

bool is_worth_telling(const inspect::Judgement& judgement, Occasion occasion) {
  return any(judgement.jobs, [&](const inspect::Job& job) {
    if (job.state != inspect::JobState::hung) return false;
    const bool is_long = occasion == Occasion::long_silence || job.still_seconds >= kRoutineStandstillSeconds;
    const bool is_guess = judgement.findings.at(0).finding.confidence == Confidence::possible;
    return (occasion == Occasion::silence && !is_guess) || is_long || is_timeout_near(job);
  });
}

Strings lines_about(const inspect::Judgement& judgement) {
  Look look = Look::of(STDERR_FILENO);
  look.colour = false;
  Page page(look);
  write_jobs(judgement, page);
  return filtered(lines(page.text()), [](const std::string& line) { return !line.empty(); });
}

}  // namespace

LookIntoJob watch_for_hangs(Cluster& cluster, const Snapshot& snapshot) {
  return [&cluster, &snapshot, told = std::set<std::string>()](
             Occasion occasion, const std::function<bool()>& is_wanted) mutable {
    const LookRequest request{
        .seconds = kLookSeconds, .own_job_only = true, .may_stop = occasion != Occasion::routine};
    const auto inspection = Inspector(cluster, snapshot, {.request = request, .is_wanted = is_wanted}).look();
    if (!inspection) return Strings{};
    const inspect::Judgement judgement(*inspection);
    if (occasion == Occasion::stall) return lines_about(judgement);
    if (!is_worth_telling(judgement, occasion) ||
        !told.insert(judgement.findings.at(0).finding.summary).second)
      return Strings{};
    Strings news = {"the job stands still, and is left running:"};
    append(news, lines_about(judgement));
    return news;
  };
}

std::vector<RankPlace> with_flight_recorder(std::vector<RankPlace> ranks, const Snapshot& snapshot) {
  const auto is_size = [](const auto& variable) { return has(kRecorderSizes, variable.name); };
  for (RankPlace& rank : ranks) {
    if (any(snapshot.facts(rank.node).settings, is_size) || any(rank.spawn.changes, is_size)) continue;
    // Every version reads the older name.
    rank.spawn.changes.push_back({kRecorderSizes[1], kRecorderSize});
  }
  return ranks;
}

}  // namespace allclear
