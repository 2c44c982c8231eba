#include "report/heat_map.h"

#include <fmt/core.h>

#include <cmath>

#include "base/units.h"
#include "topology/pairs.h"

namespace allclear {

void draw_heat_map(const Situation& situation, Page& page) {
  const auto rates = pair_rates(situation.fabric);
  double fastest = 0;
  for (const auto& entry : rates) fastest = std::max(fastest, entry.second);
  if (fastest == 0) return;
  const NodeIds& nodes = situation.fabric.nodes;
  size_t widest = 0;
  for (const NodeId node : nodes) widest = std::max(widest, display_width(situation.snapshot.name(node)));

  page.column(2).add("all pairs", Ink::bold).column(14);
  page.paragraph("from each row to each column, in tenths of " + format_bit_rate(fastest) +
                 "; # is all of it, and X failed")
      .end_line();
  for (const NodeId from : nodes) {
    page.column(14).add(situation.snapshot.name(from)).column(16 + widest);
    for (const NodeId to : nodes) {
      const auto rate = rates.find({from, to});
      const auto tenths = rate == rates.end() ? -1 : std::lround(rate->second / fastest * 10);
      const std::string cell = tenths < 0          ? "."
                               : rate->second == 0 ? "X"
                               : tenths == 10      ? "#"
                                                   : std::to_string(tenths);
      page.add(cell + (nodes.size() <= 32 ? " " : ""), tenths < 0   ? Ink::faint
                                                       : tenths < 4 ? Ink::bad
                                                       : tenths < 8 ? Ink::warning
                                                                    : Ink::good);
    }
    page.end_line();
  }
}

}  // namespace allclear
