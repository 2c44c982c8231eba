#include "cli/bench.h"

#include <unistd.h>

#include "base/files.h"
#include "base/lists.h"
#include "cli/bench_flags.h"
#include "cli/output.h"
#include "commands/bench.h"
#include "report/bench_table.h"
#include "report/json_report.h"

namespace allclear {
namespace {

constexpr size_t kMaxBaselineBytes = size_t{256} << 20;

Result<SavedRun> load_baseline(const std::string& path) {
  const auto text = read_user_text(path, kMaxBaselineBytes);
  if (!text) return text.error();
  auto run = decode<SavedRun>(*text);
  if (run && any(run->measurements, [](const SavedMeasurement& each) { return !each.type.empty(); }))
    return run;
  return Error{path + " is not a run that allclear bench has written with --save or --json"};
}

bool prints_table(const BenchOptions& options) { return !options.json && !options.csv; }

int report_bench(const BenchOptions& options, const Gates& gates, const BenchResult& result) {
  const std::vector<Figure>& figures = result.figures;
  const Assessment assessment(result.snapshot, Depth::proof,
                              [&](const Situation& situation, Diagnosis& diagnosis) {
                                judge_sweep(situation, figures, gates, diagnosis);
                              });
  const bool complete = !figures.empty() && result.snapshot.collectives[0].finished();
  const std::string comments = result.tuning_comments + verdict_comments(assessment, figures);
  const std::string json = options.json || options.save ? json_report(assessment, {.figures = figures}) : "";
  if (!prints_table(options)) (void)write_all(STDERR_FILENO, comments);
  const int status = print(options.json  ? json
                           : options.csv ? csv_report(figures)
                                         : (complete ? table_footer(figures) : "") + comments,
                           assessment.verdict <= Verdict::usable ? 0 : kExitFailed);
  const bool would_replace_baseline =
      options.save && options.baseline && is_same_file(*options.save, *options.baseline);
  if (status != 0 && would_replace_baseline) {
    remark("--save: this run has failed, so the baseline stays as it is");
    return status;
  }
  const Status saved = options.save && complete ? replace_file(*options.save, json) : Done{};
  return saved ? status : complain(saved.error().within("--save"));
}

}  // namespace

int run_bench(const BenchOptions& options) {
  const auto request = parse_bench_request(options);
  if (!request) return complain(request.error());
  if (options.device_buffers && options.request.engine.value_or(Engine::mpi) != Engine::mpi)
    return complain({"--device-buffers is for --engine mpi"});
  if (const Status files = check_outputs({{"--save", options.save}}, hostfiles_of(options.target)); !files)
    return complain(files.error());
  Gates gates{.least_bus_bandwidth = options.least_bus_bandwidth, .device_buffers = options.device_buffers};
  if (options.baseline) {
    const auto baseline = load_baseline(*options.baseline);
    if (!baseline) return complain(baseline.error().within("--baseline"));
    gates.baseline = *baseline;
  }
  const auto hosts = resolve_hosts(options.target);
  if (!hosts) return complain(hosts.error());
  const BenchTask task{.check = request_for(options.target, options.request),
                       .survey = survey_for(options.target),
                       .request = *request,
                       .gates = gates,
                       .row_seconds = options.row_seconds,
                       .tune_seconds = options.tune ? std::optional(options.tune_seconds) : std::nullopt};
  TableSink sink;
  if (prints_table(options)) {
    sink = [](const std::string& text) { return static_cast<bool>(write_all(STDOUT_FILENO, text)); };
  }
  const auto result = with_cluster(*hosts, cluster_options(options.target),
                                   [&](Cluster& cluster) { return bench_cluster(cluster, task, sink); });
  if (!result) return complain(result.error());
  const int status = report_bench(options, gates, *result);
  if (result->interruption != 0) die_by(result->interruption);
  return status;
}

}  // namespace allclear
