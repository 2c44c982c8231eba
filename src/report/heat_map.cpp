#include "report/heat_map.h"

#include <fmt/core.h>

#include <cmath>

#include "base/units.h"
#include "topology/pairs.h"

namespace allclear {
namespace {

// `tenths` is of the fastest rate, and none for a pair that didn't run.
void draw_cell(std::optional<long> tenths, bool failed, Page& page) {
  if (!tenths) {
    page.add(".", Ink::faint);
  } else if (failed) {
    page.add("X", Ink::bad);
  } else {
    const Ink ink = *tenths < 4 ? Ink::bad : *tenths < 8 ? Ink::warning : Ink::good;
    page.add(*tenths == 10 ? "#" : std::to_string(*tenths), ink);
  }
}

// Downwards, one digit a line.
void draw_column_numbers(size_t begin, size_t end, size_t left, size_t cell, Page& page) {
  const size_t digits = std::to_string(end).size();
  for (size_t digit = 0; digit < digits; ++digit) {
    std::string line;
    for (size_t column = begin; column < end; ++column)
      line += fmt::format("{:>{}}", fmt::format("{:>{}}", column + 1, digits)[digit], cell);
    page.column(left).add(line, Ink::faint).end_line();
  }
}

}  // namespace

void draw_heat_map(const Situation& situation, Page& page) {
  constexpr size_t kMinColumns = 8;
  const auto rates = pair_rates(situation.fabric);
  double fastest = 0;
  for (const auto& entry : rates) fastest = std::max(fastest, entry.second);
  if (fastest == 0) return;
  const NodeIds& nodes = situation.fabric.nodes;
  const size_t digits = std::to_string(nodes.size()).size();
  Strings labels;
  size_t left = 0;
  for (const NodeId node : nodes) {
    labels.push_back(fmt::format("    {:>{}} {}", labels.size() + 1, digits, situation.snapshot.name(node)));
    left = std::max(left, display_width(labels.back()) + 1);
  }
  const size_t room = std::max(page.look().width, left + kMinColumns) - left;
  const size_t cell = 2 * nodes.size() <= room ? 2 : 1;

  page.column(2).add("all pairs", Ink::bold).column(kReportIndent);
  page.paragraph("from each row to each column, in tenths of " + format_bit_rate(fastest) +
                 "; # is all of it, and X failed")
      .end_line();
  // Columns that don't fit follow in a further block.
  for (size_t begin = 0; begin < nodes.size(); begin += room) {
    const size_t end = std::min(nodes.size(), begin + room);
    draw_column_numbers(begin, end, left, cell, page);
    for (size_t row = 0; row < nodes.size(); ++row) {
      page.add(labels[row]).column(left);
      for (size_t column = begin; column < end; ++column) {
        const auto rate = rates.find({nodes[row], nodes[column]});
        const bool ran = rate != rates.end();
        page.add(std::string(cell - 1, ' '));
        draw_cell(ran ? std::optional(std::lround(rate->second / fastest * 10)) : std::nullopt,
                  ran && rate->second == 0, page);
      }
      page.end_line();
    }
  }
}

}  // namespace allclear
