#include <cmath>

#include "base/lists.h"
#include "base/units.h"
#include "report/svg.h"
#include "topology/pairs.h"
#include "topology/slow_links.h"

namespace allclear {
namespace {

constexpr double kWidest = 800;
constexpr size_t kCellsInARow = 32;
constexpr size_t kMaxHintedNodes = 64;

// Red is kept for the culprits. A slow stream that no finding explains is yellow.
const char* style_of(double rate, double usual, bool of_culprit) {
  if (rate >= usual * kSlowShare && rate > 0) return "good";
  return of_culprit ? "bad" : "warn";
}

std::string legend(double usual) {
  return fmt::format(
      " Green is at least 70% of the usual {}. Less is red at a node that a finding names, and yellow "
      "elsewhere.",
      format_bit_rate(usual));
}

double margin_for(const Situation& situation) {
  size_t letters = 0;
  for (const NodeId node : situation.fabric.nodes)
    letters = std::max(letters, situation.snapshot.name(node).size());
  constexpr double kBoldFactor = 1.2;
  return static_cast<double>(letters) * Canvas::kLetterWidth * kBoldFactor + 12;
}

Drawing of_all_pairs(const Situation& situation, const std::set<NodeId>& culprits) {
  const auto rates = pair_rates(situation.fabric);
  if (rates.empty()) return {};
  auto sorted = mapped(rates, [](const auto& entry) { return entry.second; });
  std::sort(sorted.rbegin(), sorted.rend());
  const double usual = sorted[sorted.size() / 4];
  const NodeIds& nodes = situation.fabric.nodes;
  const auto count = static_cast<double>(nodes.size());
  const double cell = std::clamp(std::floor(kWidest / count), 2.0, 32.0);
  const double left = margin_for(situation);
  const auto stride = static_cast<size_t>(std::ceil(14 / cell));
  Canvas canvas;
  for (size_t row = 0; row < nodes.size(); ++row) {
    const double y = left + static_cast<double>(row) * cell;
    if (row % stride == 0) {
      const std::string& name = situation.snapshot.name(nodes[row]);
      const char* style = culprits.contains(nodes[row]) ? "bad" : "";
      canvas.text({left - 8, y + cell / 2 + 4}, name, style, "end");
      canvas.upright_text({y + cell / 2 + 4, left - 8}, name, style);
    }
    for (size_t column = 0; column < nodes.size(); ++column) {
      const auto rate = rates.find({nodes[row], nodes[column]});
      const bool of_culprit = culprits.contains(nodes[row]) || culprits.contains(nodes[column]);
      const std::string style = rate == rates.end() ? "empty" : style_of(rate->second, usual, of_culprit);
      const bool hinted = rate != rates.end() && (nodes.size() <= kMaxHintedNodes || style != "good");
      canvas.box({left + static_cast<double>(column) * cell, y}, {cell - 1, cell - 1}, style,
                 hinted ? fmt::format("{} to {}: {}", situation.snapshot.name(nodes[row]),
                                      situation.snapshot.name(nodes[column]), format_bit_rate(rate->second))
                        : "");
    }
  }
  return {canvas.svg({left + count * cell, left + count * cell}),
          "A stream from each row to each column." + legend(usual)};
}

Drawing of_rings(const Situation& situation, const std::set<NodeId>& culprits) {
  const auto rails =
      filtered(situation.fabric.rails, [](const Rail& rail) { return rail.network == Network::fabric; });
  std::vector<const LinkTrial*> streams;
  for (const Rail& rail : rails) append(streams, rail.streams);
  if (streams.empty()) return {};
  const double usual = usual_rate_of(streams);
  const double margin = margin_for(situation);
  Canvas canvas;
  double y = 0;
  for (const Rail& rail : rails) {
    const auto own = rail.streams;
    if (own.empty()) continue;
    canvas.text({0, y + 14}, "the rail of " + situation.name(own[0]->from.port), "faint");
    y += 22;
    const double roomy_cell = std::max(margin, kWidest / 8);
    const bool labelled = static_cast<double>(own.size()) * roomy_cell <= kWidest;
    const double cell = labelled ? roomy_cell : kWidest / kCellsInARow;
    const double left = labelled ? 0 : margin;
    for (size_t i = 0; i < own.size(); ++i) {
      const LinkTrial& link = *own[i];
      const double rate = link.passed() ? link.bits_per_second() : 0;
      const std::string figure = link.passed() ? format_bit_rate(rate) : "failed";
      const double x = left + static_cast<double>(i % kCellsInARow) * cell;
      const bool of_culprit = culprits.contains(link.from.port.node);
      const bool is_cpu_bound = link.passed() && limited_by_processor(link);
      const bool is_victim = !of_culprit && culprits.contains(link.to.port.node);
      const bool says_nothing = (is_cpu_bound || is_victim) && rate < usual * kSlowShare;
      canvas.box(
          {x, y}, {cell - 2, 22}, says_nothing ? "empty" : style_of(rate, usual, of_culprit),
          fmt::format("{} to {}: {}", situation.name(link.from.port), situation.name(link.to.port), figure));
      const std::string& sender = situation.snapshot.name(link.from.port.node);
      if (labelled) {
        canvas.text({x + cell / 2, y + 37}, sender, of_culprit ? "bad" : "", "middle");
        canvas.text({x + cell / 2, y + 52}, figure, "faint", "middle");
      } else if (i % kCellsInARow == 0) {
        canvas.text({left - 8, y + 15}, sender, "", "end");
      }
      if (i % kCellsInARow == kCellsInARow - 1 || i + 1 == own.size()) y += labelled ? 60 : 24;
    }
  }
  return {canvas.svg({margin + kWidest, y}),
          "Each cell is one node's stream to the next; --all-pairs gives the full matrix." + legend(usual) +
              " Grey was held back by its receiver or by a busy CPU."};
}

}  // namespace

Drawing heat_drawing(const Assessment& assessment) {
  const Situation& situation = assessment.situation;
  const std::set<NodeId> culprits = culprits_of(assessment);
  return situation.snapshot.request.all_pairs ? of_all_pairs(situation, culprits)
                                              : of_rings(situation, culprits);
}

}  // namespace allclear
