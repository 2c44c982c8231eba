#include "rules/bandwidth.h"

#include <cmath>

#include "base/units.h"
#include "causes/catalogue.h"
#include "rules/baseline.h"
#include "rules/blame.h"
#include "rules/rules.h"
#include "rules/soak.h"

namespace allclear {
namespace {

constexpr double kOneRailTolerance = 0.25;

bool explains_low_speed(const Finding& finding) {
  return cause_by_id(finding.cause).slows ||
         has(std::array{"link-down", "mtu-mismatch", "subnet-ambiguous", "p2p-broken", "fabric-manager"},
             finding.cause);
}

// For `check`, an MPI that can't take them is an ordinary limit.
void demand_device_buffers(Diagnosis& diagnosis) {
  if (Finding* known = find_cause(diagnosis, "mpi-not-cuda-aware")) {
    known->severity = Severity::error;
    return;
  }
  diagnosis.findings.push_back(
      {.cause = "unexplained",
       .severity = Severity::error,
       .summary = "MPI works with host buffers, but none on a device could be tried.",
       .evidence =
           mapped(diagnosis.not_checked, [](const NotChecked& gap) { return gap.what + ": " + gap.why; })});
}

}  // namespace

void judge_bandwidth(const Situation& situation, const Measurement& measured, Diagnosis& diagnosis) {
  const Ceiling ceiling = find_ceiling(situation.snapshot, situation.fabric, measured);
  if (!ceiling.is_missed_by(measured)) return;
  diagnosis.below_hardware = true;
  const double share = ceiling.share_of(measured);
  const std::string figures = fmt::format("{} reaches {} GB/s, {:.0f}% of the {} GB/s of {}",
                                          measured.library, format_figure(measured.bus_bandwidth()),
                                          share * 100, format_figure(*ceiling.gigabytes), ceiling.basis);
  if (Finding* known = first(diagnosis.findings, [](const Finding& each) {
        return each.severity != Severity::note && explains_low_speed(each);
      })) {
    known->evidence.push_back(figures);
    return;
  }
  const double rails_worth = share * static_cast<double>(ceiling.rails);
  if (ceiling.rails > 1 && std::abs(rails_worth - 1) < kOneRailTolerance) {
    diagnosis.findings.push_back({.cause = "rdma-rail-unused",
                                  .confidence = Confidence::possible,
                                  .summary = "The collective runs at about the speed of one rail.",
                                  .evidence = {figures}});
    return;
  }
  diagnosis.findings.push_back(
      {.cause = "unexplained",
       .summary =
           "The collective runs far below what the hardware allows, although each link is fast by itself.",
       .evidence = {figures},
       .fix = {"Look for a congested switch with: allclear check --all-pairs " +
               situation.host_arguments(situation.fabric.nodes)}});
}

void find_shortfall(const Situation& situation, Diagnosis& diagnosis) {
  const bool swept =
      any(situation.snapshot.collectives, [](const CollectiveTrial& trial) { return trial.swept; });
  if (!swept && !situation.measurements.empty() && situation.measurements[0].engine == situation.engine)
    judge_bandwidth(situation, situation.measurements[0], diagnosis);
}

std::optional<Measurement> headline_of(const Situation& situation, const std::vector<Figure>& figures) {
  if (figures.empty() || situation.measurements.empty()) return std::nullopt;
  // A lone rank does nothing in place.
  const auto rank = [](const Figure& each) {
    return std::tuple(each.ranks > 1 || !each.in_place, each.bytes(), each.algorithm_bandwidth());
  };
  const Figure& best = *std::max_element(figures.begin(), figures.end(),
                                         [&](const Figure& a, const Figure& b) { return rank(a) < rank(b); });
  Measurement measured = situation.measurements[0];
  measured.collective = best.row.collective;
  measured.bytes = static_cast<int64_t>(best.bytes());
  measured.seconds = best.timing.seconds;
  return measured;
}

bool falls_short(const Situation& situation, const std::vector<Figure>& figures, const Gates& gates,
                 const Figure& figure) {
  const auto headline = headline_of(situation, figures);
  if (!headline) return false;
  if (gates.baseline && !lag_behind(*gates.baseline, headline->engine, figure).empty()) return true;
  if (figure.timing.seconds != headline->seconds) return false;
  return headline->bus_bandwidth() < gates.least_bus_bandwidth.value_or(0) ||
         find_ceiling(situation.snapshot, situation.fabric, *headline).is_missed_by(*headline);
}

void judge_sweep(const Situation& situation, const std::vector<Figure>& figures, const Gates& gates,
                 Diagnosis& diagnosis) {
  const auto spoiled = filtered(figures, [](const Figure& figure) { return figure.timing.wrong > 0; });
  if (!spoiled.empty()) {
    diagnosis.findings.push_back(
        {.cause = "unexplained",
         .severity = Severity::error,
         .summary = "The collective gave wrong values.",
         .evidence = first_few(mapped(spoiled,
                                      [](const Figure& figure) {
                                        return fmt::format("{} bytes of {}: {} elements", figure.bytes(),
                                                           name_of(figure.row.type), *figure.timing.wrong);
                                      })),
         .fix = {"Find the cause with: allclear check " + situation.host_arguments(situation.fabric.nodes)}});
  }
  if (gates.device_buffers && figures.empty() && !situation.measurements.empty())
    demand_device_buffers(diagnosis);
  judge_soak(situation, figures, diagnosis);
  const auto headline = headline_of(situation, figures);
  if (!headline) return;
  judge_bandwidth(situation, *headline, diagnosis);
  if (gates.baseline) compare_with_baseline(*gates.baseline, headline->engine, figures, diagnosis);
  if (headline->bus_bandwidth() >= gates.least_bus_bandwidth.value_or(0)) return;
  diagnosis.below_hardware = true;
  diagnosis.findings.push_back(
      {.cause = "unexplained",
       .summary = fmt::format("At the largest size, {} GB/s is below your --min-busbw of {:g}.",
                              format_figure(headline->bus_bandwidth()), *gates.least_bus_bandwidth)});
}

}  // namespace allclear
