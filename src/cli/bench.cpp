#include "cli/bench.h"

#include <unistd.h>

#include "base/files.h"
#include "base/lists.h"
#include "cli/bench_flags.h"
#include "cli/output.h"
#include "cluster/collective_trial.h"
#include "cluster/examine.h"
#include "cluster/reach.h"
#include "libraries/engines.h"
#include "libraries/tuning_fit.h"
#include "model/tuning.h"
#include "report/bench_table.h"
#include "report/json_report.h"
#include "rules/bandwidth.h"
#include "rules/baseline.h"

namespace allclear {
namespace {

constexpr size_t kMostBaselineBytes = size_t{256} << 20;
constexpr size_t kMostTunedRows = 6;
constexpr int kMaxRepeats = 2;

Result<SavedRun> load_baseline(const std::string& path) {
  const auto text = read_user_text(path, kMostBaselineBytes);
  if (!text) return text.error();
  auto run = decode<SavedRun>(*text);
  if (run && any(run->measurements, [](const SavedMeasurement& each) { return !each.type.empty(); }))
    return run;
  return Error{path + " is not a run that allclear bench has written with --save or --json"};
}

class Bench {
 public:
  Bench(Cluster& cluster, const BenchOptions& options, const BenchRequest& request, const Gates& gates)
      : cluster_(cluster), options_(options), request_(request), gates_(gates) {}

  int run() {
    const double start = now();
    // Whether an MPI takes device buffers is proved first, as `check` does it.
    CheckRequest check = options_.request;
    if (request_.device_buffers) check.engine = Engine::mpi;
    auto examined = examine(cluster_, request_for(options_.target, check), survey_for(options_.target),
                            request_.device_buffers ? Depth::proof : Depth::plan);
    if (cluster_.interruption() != 0) return 0;
    if (!examined) {
      cluster_.stop_showing_activity();
      return complain(examined.error());
    }
    snapshot_ = std::move(*examined);
    if (options_.tune) snapshot_.request.tuned.clear();
    const Status swept = sweep_if_possible();
    if (swept) time_links_once();
    cluster_.stop_showing_activity();
    if (!swept) return complain(swept.error());
    if (timed_) {
      snapshot_.links = timed_->links;
      snapshot_.rdma_links = timed_->rdma_links;
    }
    for (int repeat = 0; repeat < kMaxRepeats && plan_ && !cluster_.stopped(); ++repeat)
      repeat_what_falls_short();
    record_losses(cluster_, snapshot_.nodes);
    mask_secrets(snapshot_);
    snapshot_.seconds = now() - start;
    return cluster_.interruption() != 0 ? 0 : report();
  }

 private:
  [[nodiscard]] bool prints_table() const { return !options_.json && !options_.csv; }

  Status sweep_if_possible() {
    const Fabric fabric = survey_fabric(snapshot_);
    const Engine engine = *(snapshot_.request.engine = bench_engine(snapshot_, fabric));
    const bool gpus_free = !request_.device_buffers || !any(fabric.nodes, [&](NodeId node) {
      return !may_use_gpus(snapshot_, node) && !snapshot_.facts(node).gpus.devices.empty();
    });
    if (!gpus_free) return Error{"a job is using the GPUs; pass --use-busy-gpus to share them"};
    if (fabric.nodes.size() < snapshot_.nodes.size() || !network_for(snapshot_, fabric, engine))
      return Done{};
    auto plan = plan_bench(snapshot_, fabric, engine, request_);
    if (!plan) return plan.error();
    if (const Status fits = gates_.baseline ? check_baseline_fits(*gates_.baseline, *plan) : Done{}; !fits)
      return fits.error().within("--baseline");
    const CollectiveTrial* on_device = find_variant(snapshot_, fabric, engine);
    if (request_.device_buffers && (on_device == nullptr || !on_device->passed())) return Done{};
    snapshot_.collectives.clear();
    plan->trial.limit_seconds = options_.row_seconds;
    if (options_.tune) {
      if (Status tuned = tune(fabric, *plan); !tuned || cluster_.stopped()) return tuned;
    }
    snapshot_.collectives.push_back(sweep(*plan, figures_, prints_table()));
    if (snapshot_.collectives.back().passed()) plan_ = *plan;
    return Done{};
  }

  // One pause of a node makes any figure look bad. The table keeps the first; the verdict rests on the best.
  void repeat_what_falls_short() {
    const Situation situation(snapshot_);
    BenchPlan again = *plan_;
    again.sweep.cases.clear();
    again.sweep.cycles = 1;
    std::vector<size_t> rows;
    for (size_t i = 0; i + 1 < figures_.size(); i += 2) {
      const auto is_short = [&](const Figure& half) {
        return falls_short(situation, figures_, gates_, half);
      };
      if (!is_short(figures_[i]) && !is_short(figures_[i + 1])) continue;
      rows.push_back(i);
      again.sweep.cases.push_back(figures_[i].row);
    }
    if (rows.empty()) return;
    std::vector<Figure> repeated;
    sweep(again, repeated, false);
    for (size_t i = 0; i < repeated.size(); ++i) {
      Figure& figure = figures_[rows[i / 2] + i % 2];
      // Wrong values are never excused.
      if (figure.timing.wrong > 0) continue;
      if (repeated[i].timing.wrong > 0 || repeated[i].timing.seconds < figure.timing.seconds)
        figure = repeated[i];
    }
  }

  // On a copy, because the plan points into the snapshot.
  void time_links_once() {
    if (!timed_) time_links(cluster_, timed_.emplace(snapshot_));
  }

  CollectiveTrial sweep(const BenchPlan& plan, std::vector<Figure>& figures, bool shown) {
    CollectiveTrial trial = plan.trial;
    const auto on_row = [&](const std::vector<int>& pids, const std::vector<RowTimings>& ranks) {
      const Case& row = plan.sweep.cases[figures.size() / 2 % plan.sweep.cases.size()];
      const std::string header =
          shown && figures.empty() ? table_header(snapshot_, request_, plan, pids) : "";
      for (const bool in_place : {false, true})
        figures.push_back(combine(row, in_place, ranks, request_.average));
      if (!shown) return true;
      cluster_.stop_showing_activity();
      return static_cast<bool>(
          write_all(STDOUT_FILENO, header + table_row(figures[figures.size() - 2], figures.back())));
    };
    const SweepRun run{plan.sweep, on_row, [&] { time_links_once(); }};
    run_collective(cluster_, snapshot_, trial, &run);
    return trial;
  }

  static BenchPlan with_settings(BenchPlan plan, const Settings& settings) {
    for (Participant& participant : plan.trial.participants) append(participant.changes, settings);
    return plan;
  }

  // On a few of the sizes, spread evenly down from the largest.
  Status tune(const Fabric& fabric, BenchPlan& plan) {
    const Deadline end = Deadline::in(options_.tune_seconds);
    BenchPlan sample = plan;
    sample.sweep = {};
    const size_t stride = (plan.sweep.cases.size() + kMostTunedRows - 1) / kMostTunedRows;
    for (size_t i = (plan.sweep.cases.size() - 1) % stride; i < plan.sweep.cases.size(); i += stride)
      sample.sweep.cases.push_back(plan.sweep.cases[i]);
    std::vector<Figure> figures;
    const CollectiveTrial first_run = sweep(sample, figures, false);
    if (!first_run.passed()) return Done{};
    // A setting may hang the library.
    sample.trial.limit_seconds = 5 + 3 * first_run.wall_seconds;

    const Evaluation evaluate = [&](const Settings& settings) -> std::optional<std::vector<double>> {
      figures.clear();
      const bool passed =
          !cluster_.stopped() && sweep(with_settings(sample, settings), figures, false).passed();
      if (!passed || any(figures, [](const Figure& figure) { return figure.timing.wrong > 0; }))
        return std::nullopt;
      std::vector<double> seconds;
      for (size_t i = 0; i + 1 < figures.size(); i += 2)
        seconds.push_back((figures[i].timing.seconds + figures[i + 1].timing.seconds) / 2);
      return seconds;
    };
    const Tuning tuning = search_settings(knobs_for(fabric, measure(snapshot_, fabric, first_run)), evaluate,
                                          [&] { return end.milliseconds_left() / 1000.0; });
    if (cluster_.stopped()) return Done{};
    tuning_text_ = tuning_comments(tuning, sample);
    snapshot_.request.tuned = tuning.settings;
    plan = with_settings(plan, tuning.settings);
    if (tuning.runs == 0) return Done{};
    return save_tuning(tuning_path(), tuning_for(snapshot_, plan.trial.engine, tuning.settings));
  }

  int report() {
    const Assessment assessment(snapshot_, Depth::proof,
                                [&](const Situation& situation, Diagnosis& diagnosis) {
                                  judge_sweep(situation, figures_, gates_, diagnosis);
                                });
    const bool complete = !figures_.empty() && snapshot_.collectives[0].finished();
    const std::string comments = tuning_text_ + verdict_comments(assessment, figures_);
    const std::string json =
        options_.json || options_.save ? json_report(assessment, {.figures = figures_}) : "";
    if (!prints_table()) (void)write_all(STDERR_FILENO, comments);
    const int status = print(options_.json  ? json
                             : options_.csv ? csv_report(figures_)
                                            : (complete ? table_footer(figures_) : "") + comments,
                             assessment.verdict <= Verdict::usable ? 0 : kExitFailed);
    const bool would_replace_baseline =
        options_.save && options_.baseline && is_same_file(*options_.save, *options_.baseline);
    if (status != 0 && would_replace_baseline) {
      remark("--save: this run has failed, so the baseline stays as it is");
      return status;
    }
    const Status saved = options_.save && complete ? replace_file(*options_.save, json) : Done{};
    return saved ? status : complain(saved.error().within("--save"));
  }

  Cluster& cluster_;
  const BenchOptions& options_;
  const BenchRequest& request_;
  const Gates& gates_;
  Snapshot snapshot_;
  std::optional<Snapshot> timed_;
  std::optional<BenchPlan> plan_;  // Of a sweep that has passed.
  std::vector<Figure> figures_;
  std::string tuning_text_;
};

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
  return with_cluster(*hosts, cluster_options(options.target),
                      [&](Cluster& cluster) { return Bench(cluster, options, *request, gates).run(); });
}

}  // namespace allclear
