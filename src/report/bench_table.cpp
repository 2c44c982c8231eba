#include "report/bench_table.h"

#include <fmt/core.h>

#include "base/lists.h"
#include "base/units.h"
#include "libraries/engines.h"
#include "report/soak_report.h"
#include "report/summary.h"
#include "report/terminal_report.h"
#include "rules/bandwidth.h"
#include "rules/soak.h"

namespace allclear {
namespace {

// With as many decimals as fit.
std::string fitted(double value, size_t width) {
  for (const int decimals : {2, 1, 0}) {
    std::string text = fmt::format("{:{}.{}f}", value, width, decimals);
    if (text.size() <= width) return text;
  }
  return fmt::format("{:{}.0e}", value, width);
}

std::string half_row(const Figure& figure) {
  const std::string wrong =
      figure.timing.wrong ? fmt::format("{:g}", static_cast<double>(*figure.timing.wrong)) : "N/A";
  return fmt::format("  {}  {}  {}  {:>6}", fitted(figure.timing.seconds * 1e6, 7),
                     fitted(figure.algorithm_bandwidth(), 6), fitted(figure.bus_bandwidth(), 6), wrong);
}

std::string device_lines(const Snapshot& snapshot, const CollectiveTrial& trial,
                         const std::vector<int>& pids) {
  std::string text;
  size_t rank = 0;
  for (const Participant& participant : trial.participants) {
    const Facts& facts = snapshot.facts(participant.node);
    for (size_t local = 0; local < static_cast<size_t>(participant.ranks); ++local, ++rank) {
      const Gpu device = trial.on_gpus()
                             ? facts.gpus.devices[local % facts.gpus.devices.size()]
                             : Gpu{.name = trial.engine == Engine::hccl ? "Ascend" : "host memory",
                                   .bus_id = "0000:00:00.0"};
      text += printable(fmt::format("#  Rank {:2} Group  0 Pid {:6} on {:>10} device {:2} [{}] {}", rank,
                                    pids.at(rank), facts.identity.host_name, local,
                                    device.bus_id.substr(0, device.bus_id.rfind('.')), device.name)) +
              "\n";
    }
  }
  return text;
}

std::string as_comments(const std::string& text) {
  std::string result;
  for (const std::string& line : split(text, "\n"))
    result += "#" + line.substr(line.starts_with("  ") ? 1 : 0) + "\n";
  return result;
}

}  // namespace

std::string table_header(const Snapshot& snapshot, const BenchRequest& request, const BenchPlan& plan,
                         const std::vector<int>& pids) {
  const Sweep& sweep = plan.sweep;
  std::string text =
      fmt::format("# allclear {} with {}\n", snapshot.allclear_version,
                  printable(engine_title(snapshot, plan.trial.engine, plan.trial.participants[0].node)));
  text += fmt::format("# Collective test starting: {}_perf\n", name_of(request.collective));
  text += fmt::format(
      "# nThread 1 nGpus 1 minBytes {} maxBytes {} step: {}({}) warmup iters: {} iters: {} agg iters: {} "
      "validation: {} graph: {}\n#\n",
      request.least_bytes, request.most_bytes,
      request.step_factor > 1 ? request.step_factor : request.step_bytes,
      request.step_factor > 1 ? "factor" : "bytes", sweep.warm_ups, sweep.iterations.value_or(0),
      sweep.aggregated, sweep.checks, sweep.graph_launches);
  text += "# Using devices\n" + device_lines(snapshot, plan.trial, pids) + "#\n";
  for (const std::string& note : plan.notes) text += "# " + printable(note) + "\n";
  const bool is_stamped = request.timestamps || sweep.soak_seconds;
  return text +
         "#                                                              out-of-place                       "
         "in-place          \n"
         "#       size         count      type   redop    root     time   algbw   busbw  #wrong     time   "
         "algbw   busbw  #wrong " +
         (is_stamped ? "           timestamp" : "") +
         "\n"
         "#        (B)    (elements)                               (us)  (GB/s)  (GB/s)             (us)  "
         "(GB/s)  (GB/s)         \n";
}

std::string table_row(const Figure& out_of_place, const Figure& in_place) {
  const Case& row = out_of_place.row;
  return fmt::format("{:12}  {:12}  {:>8}  {:>6}  {:6}{}{}{}\n", out_of_place.bytes(), row.count,
                     name_of(row.type), out_of_place.operator_name(), out_of_place.root(),
                     half_row(out_of_place), half_row(in_place),
                     in_place.ended_at ? "  " + format_time(*in_place.ended_at) : "");
}

std::string table_footer(const std::vector<Figure>& figures) {
  if (figures.empty()) return "";
  double sum = 0;
  for (const Figure& figure : figures) sum += figure.bus_bandwidth();
  const auto failed = std::count_if(figures.begin(), figures.end(),
                                    [](const Figure& figure) { return figure.timing.wrong > 0; });
  return fmt::format(
      "# Out of bounds values : {} {}\n# Avg bus bandwidth    : {:g} \n#\n# Collective test concluded: "
      "{}_perf\n#\n",
      failed, failed == 0 ? "OK" : "FAILED", sum / static_cast<double>(figures.size()),
      name_of(figures[0].row.collective));
}

std::string verdict_comments(const Assessment& assessment, const std::vector<Figure>& figures) {
  const Situation& situation = assessment.situation;
  Page page(Look{});
  if (auto headline = headline_of(situation, figures)) {
    headline->wrong = 0;
    for (const Figure& figure : figures) headline->wrong += figure.timing.wrong.value_or(0);
    page.column(2)
        .paragraph(describe_measurement(
            *headline, any(figures, [](const Figure& figure) { return figure.timing.wrong.has_value(); })))
        .end_line();
    page.column(2).paragraph(describe_ceiling(situation, *headline)).end_line();
  }
  Strings spreads;
  for (size_t i = 0; i + 1 < figures.size(); i += 2) {
    const auto spread = std::max(figures[i].timing.spread, figures[i + 1].timing.spread);
    if (spread)
      spreads.push_back(
          fmt::format("{} {:.1f}%", format_bytes(static_cast<int64_t>(figures[i].bytes())), *spread * 100));
  }
  if (const std::string soak = describe_soak(situation, figures); !soak.empty()) {
    page.column(2).paragraph(soak).end_line();
  } else if (!spreads.empty()) {
    page.column(2).paragraph("Standard error of the times: " + listed(spreads, 64)).end_line();
  }
  for (const Finding& finding : assessment.diagnosis.findings) write_finding(finding, page);
  page.column(2).add("allclear: " + upper(name_of(assessment.verdict))).end_line();
  return as_comments(page.text());
}

std::string tuning_comments(const Tuning& tuning, const BenchPlan& plan) {
  if (tuning.runs == 0) return "# Tuning: this library has no setting that matters on this transport.\n";
  if (tuning.settings.empty())
    return fmt::format("# Tuning: the defaults are best, of {} runs.\n", tuning.runs);
  std::string text = fmt::format(
      "# Tuning: after {} runs, these are stored for env, run and bench on these nodes:\n", tuning.runs);
  for (const Variable& setting : tuning.settings)
    text += printable(fmt::format("#   {}={}", setting.name, setting.value.value_or(""))) + "\n";
  text += "#       size  default (us)    tuned (us)    gain\n";
  for (size_t i = 0; i < tuning.tuned_seconds.size(); ++i) {
    text += fmt::format("#{:11}  {:12.1f}  {:12.1f}  {:5.2f}x\n", plan.sweep.cases.at(i).bytes(plan.ranks),
                        tuning.default_seconds[i] * 1e6, tuning.tuned_seconds[i] * 1e6,
                        tuning.default_seconds[i] / tuning.tuned_seconds[i]);
  }
  return text;
}

std::string csv_report(const std::vector<Figure>& figures) {
  const auto micro = [](const std::optional<double>& seconds) {
    return seconds ? fmt::format("{:.3f}", *seconds * 1e6) : "";
  };
  std::string text =
      "collective,ranks,bytes,count,type,op,root,in_place,time_us,algbw,busbw,wrong,spread,median_us,p99_us,"
      "rank_times_us";
  text += !figures.empty() && figures[0].ended_at ? ",time\n" : "\n";
  for (const Figure& figure : figures) {
    const Timing& timing = figure.timing;
    text += fmt::format("{},{},{},{},{},{},{},{},{},{:.6f},{:.6f},{},{},{},{},{}",
                        name_of(figure.row.collective), figure.ranks, figure.bytes(), figure.row.count,
                        name_of(figure.row.type), figure.operator_name(), figure.root(), figure.in_place,
                        micro(timing.seconds), figure.algorithm_bandwidth(), figure.bus_bandwidth(),
                        timing.wrong ? std::to_string(*timing.wrong) : "",
                        timing.spread ? fmt::format("{:.4f}", *timing.spread) : "", micro(timing.median),
                        micro(timing.p99), join(mapped(figure.rank_seconds, micro), " "));
    text += figure.ended_at ? fmt::format(",{}\n", *figure.ended_at) : "\n";
  }
  return text;
}

}  // namespace allclear
