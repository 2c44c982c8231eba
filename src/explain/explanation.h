#pragma once

#include "explain/evidence.h"
#include "explain/knowledge.h"

namespace allclear::explain {

enum class LogVerdict { clear, degraded, broken, unknown };
constexpr auto names_of(LogVerdict) { return std::array{"clear", "degraded", "broken", "unknown"}; }

struct LogFinding {
  Finding finding;  // Its nodes are numbers in a snapshot, so they stay empty.
  Strings nodes;
  std::vector<int64_t> ranks;
};

struct Harmless {
  std::string line;
  std::string why;
};

// The largest row of a benchmark's table.
struct TableResult {
  std::string engine;
  std::string collective;
  std::string transport;
  size_t ranks = 0;  // 0: the log doesn't say.
  int64_t bytes = 0;
  double microseconds = 0;
  double algorithm_bandwidth = 0;
  std::optional<double> bus_bandwidth;
  int64_t wrong = 0;  // Over all rows. hccl_test counts only the rows.
};

enum class RunOutcome { succeeded, failed, retried, unknown };
constexpr auto names_of(RunOutcome) { return std::array{"succeeded", "failed", "retried", "unknown"}; }

struct RunSummary {
  std::string start;  // Such as "line 12".
  RunOutcome outcome = RunOutcome::unknown;
  std::string end;  // Quotes its failure.
  bool judged = false;
};

// Either quote may be empty.
struct RankLife {
  Origin origin;
  std::string last_progress;
  std::string end;
};

// Where a log stops that shows neither success nor failure.
struct Stop {
  std::string phase;
  std::string line;
};

struct Explanation {
  LogVerdict verdict = LogVerdict::unknown;
  bool failed = false;               // Even if no cause is known.
  std::vector<LogFinding> findings;  // Root cause first. Only that one can be more than possible.
  Origin first_failure;
  Strings symptoms;    // Quoted if no cause is known.
  std::string settle;  // The command that decides between candidates.
  std::optional<Stop> stopped;
  std::vector<RunSummary> runs;
  std::vector<RankLife> ranks;
  std::vector<Harmless> harmless;
  std::vector<TableResult> tables;
  std::vector<NotChecked> not_checked;
  Strings nodes;
  uint64_t lines = 0;
};

struct Circumstances {
  std::optional<double> gigabits;  // Of each node's links together.
  bool failed = false;             // Known from elsewhere than the log.
};

Explanation explain_log(const Sightings& sightings, const Knowledge& knowledge,
                        const Circumstances& circumstances = {});

}  // namespace allclear::explain
