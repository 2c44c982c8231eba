#include "explain/runs.h"

#include "base/lists.h"

namespace allclear::explain {
namespace {

// Buffered output appears after a crash, so it takes several lines to show that something still runs.
constexpr size_t kMilestonesOfALife = 3;
constexpr size_t kMaxLateMilestones = 32;
// The launchers of one job's nodes start within this time of each other.
constexpr int64_t kStartSpreadMilliseconds = 30000;

// What follows the heading of torchrun's "Root Cause", up to its exit code.
constexpr uint64_t kReportLines = 6;
constexpr uint64_t kReportBytes = 200;

struct Event {
  enum class Kind { start, retry, exception, final, report, milestone };
  Kind kind;
  const Sighting* line;
  const Milestone* milestone = nullptr;
};

std::vector<Event> events_in(const Sightings& sightings, const std::vector<Exception>& exceptions) {
  std::vector<Event> events;
  for (const Tally& tally : sightings.tallies) {
    const Signature& signature = *tally.signature;
    for (const Sighting& line : tally.kept) {
      if (signature.name == "run-start") events.push_back({Event::Kind::start, &line});
      if (is_final(signature)) events.push_back({Event::Kind::final, &line});
      if (signature.name == "first-failure" && contains(line.text, "Root Cause"))
        events.push_back({Event::Kind::report, &line});
      if (signature.name == "retry") events.push_back({Event::Kind::retry, &line});
    }
  }
  for (const Exception& exception : exceptions) {
    if (exception.fate >= Fate::uncaught) events.push_back({Event::Kind::exception, &exception.raise->line});
  }
  for (const Milestone& each : sightings.milestones)
    events.push_back({Event::Kind::milestone, &each.line, &each});
  std::ranges::stable_sort(events, {}, [](const Event& event) { return event.line->order; });
  return events;
}

class RunSplitter {
 public:
  void add(const Event& event) {
    Run& run = runs_.back();
    if (event.kind == Event::Kind::milestone) {
      add_milestone(*event.milestone);
    } else if (event.kind == Event::Kind::start) {
      add_start(*event.line);
    } else if (event.kind == Event::Kind::report) {
      add_report(*event.line);
    } else if (event.kind == Event::Kind::retry) {
      run.retried = run.failure != nullptr;
    } else {
      if (run.failure == nullptr) run.failure = event.line;
      if (!over_) since_failure_.clear();
      over_ = over_ || event.kind == Event::Kind::final;
    }
  }

  std::vector<Run> finish() { return std::move(runs_); }

 private:
  void add_start(const Sighting& line) {
    Run& run = runs_.back();
    if (run.failure == nullptr && !run.succeeded()) return;
    // An exception of which no launcher speaks is most often a script's probe for a package or a GPU.
    if (run.failure != nullptr && !over_) run.retried = true;
    const bool timed = run.failure != nullptr && run.failure->time > 0 && line.time > 0;
    const bool same_job =
        timed && run.milestones.empty() && line.time - run.failure->time < kStartSpreadMilliseconds;
    begin_run(line);
    runs_.back().doubtful = same_job;
  }

  // torchrun reports once for each node, so a node's second report is that of another run.
  void add_report(const Sighting& line) {
    const auto same_host = [&](const Sighting* earlier) { return earlier->origin.node == line.origin.node; };
    if (any(reports_, same_host)) {
      const Sighting& last = *reports_.back();
      begin_run({.line = last.line + kReportLines, .order = std::min(line.order, last.order + kReportBytes)});
      runs_.back().failure = &line;
      runs_.back().doubtful = true;
      over_ = true;
    }
    reports_.push_back(&line);
  }

  void add_milestone(const Milestone& milestone) {
    Run& run = runs_.back();
    if (!over_) run.milestones.push_back(&milestone);
    if (run.milestones.size() > kMaxLateMilestones && !run.after_report) run.doubtful = false;
    if (run.failure == nullptr || milestone.signature->name == "timing") return;
    since_failure_.push_back(&milestone);
    // A script says "Training completed" whatever happened, so that alone proves nothing.
    const bool success = milestone.signature->kind == SignKind::success &&
                         (milestone.signature->name != "claimed" || since_failure_.size() > 1);
    if (!success && since_failure_.size() < kMilestonesOfALife) return;
    if (!over_) {
      run.failure = nullptr;
      run.retried = false;
      return;
    }
    std::vector<const Milestone*> milestones = since_failure_;
    const bool after_report =
        run.failure->text.starts_with("TERM_") || run.failure->text.starts_with("Exited with");
    begin_run(milestones[0]->line);
    runs_.back().after_report = after_report;
    runs_.back().milestones = std::move(milestones);
    runs_.back().doubtful = true;
  }

  void begin_run(const Sighting& line) {
    runs_.back().end = line.order;
    runs_.push_back({.begin = line.order, .first_line = line.line});
    since_failure_.clear();
    reports_.clear();
    over_ = false;
  }

  std::vector<Run> runs_{1};
  std::vector<const Milestone*> since_failure_;
  Lines reports_;
  bool over_ = false;
};

}  // namespace

bool Run::succeeded() const {
  // A progress bar is drawn once more when it is closed.
  const auto last = std::find_if(milestones.rbegin(), milestones.rend(), [](const Milestone* milestone) {
    return milestone->signature->kind == SignKind::success || !contains(milestone->line.text, "100%");
  });
  return failure == nullptr && last != milestones.rend() && (*last)->signature->kind == SignKind::success;
}

bool is_final(const Signature& signature) {
  return signature.name == "job-failed" ||
         (signature.precedence == Precedence::ending && signature.confidence == Confidence::observed);
}

std::vector<std::vector<Run>> find_runs(const Sightings& sightings,
                                        const std::vector<Exception>& exceptions) {
  std::vector<std::vector<Run>> runs;
  const std::vector<Event> events = events_in(sightings, exceptions);
  auto event = events.begin();
  for (size_t source = 0; source < sightings.sources.size(); ++source) {
    RunSplitter splitter;
    for (; event != events.end() && event->line->source == source; ++event) splitter.add(*event);
    runs.push_back(splitter.finish());
  }
  return runs;
}

}  // namespace allclear::explain
