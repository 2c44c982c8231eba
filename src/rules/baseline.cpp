#include "rules/baseline.h"

#include <cmath>

#include "base/units.h"
#include "rules/situation.h"

namespace allclear {
namespace {

// A run differs from the next by more than its own batches do, and more so where it is short.
constexpr double kMinNoise = 0.1;
constexpr double kMinNoiseOfShortTimes = 0.3;
constexpr double kShortSeconds = 1e-3;
constexpr double kStandardErrors = 3;

// What must agree between two rows, the most general first.
constexpr std::array kTraits = {"engine", "collective", "number of ranks", "type", "operator",
                                "root",   "size"};

Strings traits_of(const SavedMeasurement& row) {
  return {row.engine, row.collective,           std::to_string(row.ranks),           row.type,
          row.op,     std::to_string(row.root), std::to_string(row.bytes) + " bytes"};
}

Strings traits_of(Engine engine, const Figure& figure) {
  return traits_of({.engine = name_of(engine),
                    .collective = name_of(figure.row.collective),
                    .ranks = figure.ranks,
                    .bytes = figure.bytes(),
                    .type = name_of(figure.row.type),
                    .op = figure.operator_name(),
                    .root = figure.root()});
}

}  // namespace

Status check_baseline_fits(const SavedRun& baseline, const BenchPlan& plan) {
  const auto rows = mapped(baseline.measurements, [](const SavedMeasurement& row) { return traits_of(row); });
  for (const Case& row : plan.sweep.cases) {
    const Strings wanted = traits_of(plan.trial.engine, {.row = row, .ranks = plan.ranks});
    if (has(rows, wanted)) continue;
    std::vector<Strings> candidates = rows;
    for (size_t trait = 0; trait < kTraits.size(); ++trait) {
      Strings values;
      for (const Strings& each : candidates) add_once(values, each[trait]);
      if (!has(values, wanted[trait]))
        return Error{fmt::format("the {} differs: this run has {}, and the baseline {}", kTraits[trait],
                                 wanted[trait], listed(values))};
      std::erase_if(candidates, [&](const Strings& each) { return each[trait] != wanted[trait]; });
    }
  }
  return Done{};
}

std::string lag_behind(const SavedRun& baseline, Engine engine, const Figure& figure) {
  const Strings wanted = traits_of(engine, figure);
  const SavedMeasurement* saved = first(baseline.measurements, [&](const SavedMeasurement& each) {
    return each.bytes == figure.bytes() && each.in_place == figure.in_place && traits_of(each) == wanted;
  });
  if (saved == nullptr || saved->time_us <= 0 || figure.bytes() == 0) return "";
  const double before = saved->time_us * 1e-6;
  const double standard_error = std::hypot(saved->spread.value_or(0), figure.timing.spread.value_or(0));
  const double noise =
      std::max(kStandardErrors * standard_error, before < kShortSeconds ? kMinNoiseOfShortTimes : kMinNoise);
  if (figure.timing.seconds <= before * (1 + noise)) return "";
  return fmt::format("{} bytes {}: {} us, against {} us, with {:.0f}% of noise", figure.bytes(),
                     figure.in_place ? "in place" : "out of place",
                     format_figure(figure.timing.seconds * 1e6), format_figure(saved->time_us), noise * 100);
}

void compare_with_baseline(const SavedRun& baseline, Engine engine, const std::vector<Figure>& figures,
                           Diagnosis& diagnosis) {
  Strings lags = mapped(figures, [&](const Figure& figure) { return lag_behind(baseline, engine, figure); });
  std::erase(lags, "");
  if (lags.empty()) return;
  diagnosis.findings.push_back(
      {.cause = "unexplained",
       .summary = fmt::format("{} of {} figures are slower than the baseline, beyond the noise.", lags.size(),
                              figures.size()),
       .evidence = first_few(lags)});
  diagnosis.below_hardware = true;
}

}  // namespace allclear
