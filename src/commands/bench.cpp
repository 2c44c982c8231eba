#include "commands/bench.h"

#include "base/lists.h"
#include "cluster/collective_trial.h"
#include "cluster/examine.h"
#include "cluster/reach.h"
#include "libraries/engines.h"
#include "libraries/tuning_fit.h"
#include "model/tuning.h"
#include "report/bench_table.h"
#include "rules/bandwidth.h"
#include "rules/baseline.h"
#include "rules/soak.h"

namespace allclear {
namespace {

constexpr size_t kMaxTunedRows = 6;
constexpr int kMaxRepeats = 2;

class Bench {
 public:
  Bench(Cluster& cluster, const BenchTask& task, const TableSink& sink)
      : cluster_(cluster), task_(task), request_(task.request), gates_(task.gates), sink_(sink) {}

  Result<BenchResult> run() {
    const double start = now();
    // Whether an MPI takes device buffers is proved first, as `check` does it.
    CheckRequest check = task_.check;
    if (request_.device_buffers) check.engine = Engine::mpi;
    auto examined =
        examine(cluster_, check, task_.survey, request_.device_buffers ? Depth::proof : Depth::plan);
    if (cluster_.interruption() != 0) return BenchResult{};
    if (!examined) return examined.error();
    snapshot_ = std::move(*examined);
    if (task_.tune_seconds) snapshot_.request.tuned.clear();
    if (const Status swept = sweep_if_possible(); !swept) return swept.error();
    // What a soak has seen until Ctrl-C is its result.
    const int interruption = is_soak() && !figures_.empty() ? cluster_.take_interruption() : 0;
    if (plan_ && interruption == 0 && ends_in_dip()) timed_.reset();
    time_links_once();
    snapshot_.links = timed_->links;
    snapshot_.rdma_links = timed_->rdma_links;
    for (int repeat = 0; repeat < kMaxRepeats && plan_ && !is_soak() && !cluster_.stopped(); ++repeat)
      repeat_what_falls_short();
    record_losses(cluster_, snapshot_.nodes);
    mask_secrets(snapshot_);
    snapshot_.seconds = now() - start;
    return BenchResult{std::move(snapshot_), std::move(figures_), std::move(tuning_text_), interruption};
  }

 private:
  [[nodiscard]] bool is_soak() const { return request_.sweep.soak_seconds.has_value(); }

  // Then the links are timed anew, which shows the slow one.
  [[nodiscard]] bool ends_in_dip() const {
    const std::vector<Dip> dips = find_dips(figures_);
    return !dips.empty() && dips.back().last_row == figures_.back().ended_at;
  }

  Status sweep_if_possible() {
    const Fabric fabric = deduce_fabric(snapshot_);
    const Engine engine = bench_engine(snapshot_, fabric);
    snapshot_.request.engine = engine;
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
    plan->trial.limit_seconds = task_.row_seconds;
    if (task_.tune_seconds) {
      if (Status tuned = tune(fabric, *plan); !tuned || cluster_.stopped()) return tuned;
    }
    snapshot_.collectives.push_back(sweep(*plan, figures_, sink_ != nullptr));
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
    if (timed_) return;
    timed_ = snapshot_;
    time_links(cluster_, *timed_);
  }

  CollectiveTrial sweep(const BenchPlan& plan, std::vector<Figure>& figures, bool shown) {
    CollectiveTrial trial = plan.trial;
    const auto on_row = [&](const SweepRow& done) {
      const Case& row = plan.sweep.cases[figures.size() / 2 % plan.sweep.cases.size()];
      const std::string header =
          shown && figures.empty() ? table_header(snapshot_, request_, plan, done.pids) : "";
      for (const bool in_place : {false, true}) {
        Figure& figure = figures.emplace_back(combine(row, in_place, done.timings, request_.average));
        figure.is_of_soak = is_soak();
        if (is_soak() || request_.timestamps) figure.ended_at = std::time(nullptr);
      }
      figures.back().risen = done.risen;
      if (!shown) return true;
      cluster_.stop_showing_activity();
      return sink_(header + table_row(figures[figures.size() - 2], figures.back()));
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
    const Deadline end = Deadline::in(*task_.tune_seconds);
    BenchPlan sample = plan;
    sample.sweep = {};
    const size_t stride = (plan.sweep.cases.size() + kMaxTunedRows - 1) / kMaxTunedRows;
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

  Cluster& cluster_;
  const BenchTask& task_;
  const BenchRequest& request_;
  const Gates& gates_;
  const TableSink& sink_;
  Snapshot snapshot_;
  std::optional<Snapshot> timed_;
  std::optional<BenchPlan> plan_;  // Of a sweep that has passed.
  std::vector<Figure> figures_;
  std::string tuning_text_;
};

}  // namespace

Result<BenchResult> bench_cluster(Cluster& cluster, const BenchTask& task, const TableSink& sink) {
  auto result = Bench(cluster, task, sink).run();
  cluster.stop_showing_activity();
  return result;
}

}  // namespace allclear
