#include "rules/soak.h"

#include <utility>

#include "rules/blame.h"
#include "rules/counters.h"
#include "topology/slow_links.h"

namespace allclear {
namespace {

// With so many of its rows in dips, a soak has failed.
constexpr double kMaxShareOfRowsInDips = 0.1;

auto row_key(const Figure& figure) {
  const Case& row = figure.row;
  return std::tuple(row.type, row.reduction, row.root, row.count, figure.in_place);
}

// For each figure, its speed as a share of the upper quartile of its like. A dip may last for most of a run.
std::vector<double> shares_of_usual(const std::vector<Figure>& figures) {
  std::map<decltype(row_key(figures[0])), std::vector<double>> seconds;
  for (const Figure& figure : figures) seconds[row_key(figure)].push_back(figure.timing.seconds);
  for (auto& entry : seconds) std::sort(entry.second.begin(), entry.second.end());
  return mapped(figures, [&](const Figure& figure) {
    const std::vector<double>& like = seconds.at(row_key(figure));
    return figure.timing.seconds > 0 ? like[(like.size() - 1) / 4] / figure.timing.seconds : 1;
  });
}

std::string describe_dip(const Dip& dip) {
  return fmt::format("{}: down to {:.0f}% of the usual speed, for {}", format_time(dip.first_row),
                     100 * dip.least_share, counted(dip.rows, "row"));
}

void report_dips(const Situation& situation, const std::vector<Dip>& dips, Diagnosis& diagnosis) {
  Finding finding{.cause = "unexplained",
                  .summary = "The collective had " + counted(dips.size(), "dip") + "."};
  for (const Dip& dip : dips) {
    Strings counters;
    for (const CounterRise& rise : dip.risen) {
      if (!is_of_port_in_use(situation, rise.node, rise.counter) ||
          kind_of(rise.counter) == CounterKind::congestion)
        continue;
      finding.nodes.push_back(rise.node);
      add_once(counters, rise.counter.device + " on " + situation.snapshot.name(rise.node));
    }
    finding.evidence.push_back(describe_dip(dip) +
                               (counters.empty() ? "" : "; meanwhile " + listed(counters) + " rose"));
  }
  finding.evidence = first_few(finding.evidence, 12);
  finding.nodes = distinct(finding.nodes);
  Finding* known = first(diagnosis.findings, [](const Finding& each) {
    return each.severity != Severity::note && (each.cause == "link-down" || each.cause == "link-slow");
  });
  if (known != nullptr) return append(known->evidence, finding.evidence);
  if (finding.nodes.empty()) {
    finding.fix = {
        "No port counted an error. Look at what else used these nodes or their switch at those times."};
  } else {
    finding.cause = "link-slow";
    finding.confidence = Confidence::likely;
  }
  diagnosis.findings.push_back(finding);
}

}  // namespace

std::vector<Dip> find_dips(const std::vector<Figure>& figures) {
  std::vector<Dip> dips;
  if (figures.empty() || !figures[0].is_of_soak) return dips;
  const std::vector<double> shares = shares_of_usual(figures);
  bool is_in_dip = false;
  for (size_t i = 1; i < figures.size(); i += 2) {
    const double share = std::min(shares[i - 1], shares[i]);
    const bool goes_on = std::exchange(is_in_dip, share < kSlowShare);
    if (!is_in_dip) continue;
    if (!goes_on) dips.push_back({.first_row = *figures[i].ended_at});
    Dip& dip = dips.back();
    dip.last_row = *figures[i].ended_at;
    ++dip.rows;
    dip.least_share = std::min(dip.least_share, share);
    append(dip.risen, figures[i].risen);
  }
  return dips;
}

std::vector<Flap> find_flaps(const Situation& situation, const std::vector<Figure>& figures) {
  std::vector<Flap> flaps;
  for (const Figure& figure : figures) {
    for (const auto& [node, counter] : figure.risen) {
      if (kind_of(counter) == CounterKind::flap && is_of_port_in_use(situation, node, counter))
        flaps.push_back({*figure.ended_at, node, words(counter.device).at(0)});
    }
  }
  return flaps;
}

void judge_soak(const Situation& situation, const std::vector<Figure>& figures, Diagnosis& diagnosis) {
  const std::vector<Flap> flaps = find_flaps(situation, figures);
  Finding flapping{.cause = "link-down", .summary = "On {}, a fabric link went down during the run."};
  for (const Flap& flap : flaps) {
    flapping.nodes.push_back(flap.node);
    flapping.evidence.push_back(fmt::format("{}: {} changed its state", format_time(flap.at),
                                            situation.name(Port{flap.node, flap.port})));
  }
  // A soak that ran to its end has this finding already, without the times.
  if (Finding* known = find_cause(diagnosis, "link-down")) {
    append(known->evidence, first_few(flapping.evidence));
  } else {
    add_finding(situation, diagnosis, flapping);
  }

  const std::vector<Dip> dips = find_dips(figures);
  if (!dips.empty()) report_dips(situation, dips, diagnosis);
  double rows_in_dips = 0;
  for (const Dip& dip : dips) rows_in_dips += static_cast<double>(dip.rows);
  const double rows = static_cast<double>(figures.size()) / 2;
  diagnosis.below_hardware |= !flaps.empty() || rows_in_dips > std::max(1.0, kMaxShareOfRowsInDips * rows);
}

std::string format_time(time_t time) {
  tm parts{};
  localtime_r(&time, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &parts)};
}

}  // namespace allclear
