#include "report/explanation_report.h"

#include "base/lists.h"
#include "base/units.h"
#include "report/terminal_report.h"

namespace allclear {
namespace {

using explain::Explanation;
using explain::LogVerdict;

constexpr size_t kTextColumn = 17;

void write_row(Page& page, std::string_view label, std::string_view text, Ink ink = Ink::plain) {
  page.column(2).add(label, Ink::bold).column(kTextColumn).paragraph(text, ink).end_line();
}

std::string describe(const explain::Origin& origin) {
  if (!origin.rank) return origin.node;
  return fmt::format("rank {}{}{}", *origin.rank, origin.node.empty() ? "" : " on ", origin.node);
}

std::string describe(const explain::TableResult& table) {
  return fmt::format("{}{} GB/s {} bandwidth at {}{}",
                     table.collective == "unknown" ? "" : table.collective + ", ",
                     format_figure(table.bus_bandwidth.value_or(table.algorithm_bandwidth)),
                     table.bus_bandwidth ? "bus" : "algorithm", format_bytes(table.bytes),
                     table.wrong > 0 ? ", wrong values" : "");
}

std::string conclusion(const Explanation& explanation) {
  if (explanation.verdict == LogVerdict::clear) return "the log shows success";
  if (explanation.verdict == LogVerdict::unknown)
    return fmt::format("no known cause, and no success, in {}", counted(explanation.lines, "line"));
  if (explanation.findings.empty()) return "";
  const Finding& first = explanation.findings[0].finding;
  return first.confidence == Confidence::possible ? "the log can't decide the cause" : first.cause;
}

void write_runs(const std::vector<explain::RunSummary>& runs, Page& page) {
  constexpr size_t kMaxFailuresQuoted = 3;
  const auto* judged = first(runs, [](const explain::RunSummary& run) { return run.judged; });
  if (judged == nullptr) return;
  const auto others = filtered(runs, [](const explain::RunSummary& run) { return !run.judged; });
  const auto failed = filtered(others, [](const explain::RunSummary& run) { return !run.end.empty(); });
  write_row(page, "runs",
            fmt::format("This is about the run from {}. The log holds {}, of which {} failed.", judged->start,
                        counted(others.size(), "other run"), failed.size()));
  for (size_t i = 0; i < std::min(failed.size(), kMaxFailuresQuoted); ++i)
    write_row(page, "", failed[i].end, Ink::faint);
}

}  // namespace

std::string explanation_report(const Explanation& explanation, Look look) {
  Page page(look);
  page.gap();
  write_runs(explanation.runs, page);
  if (const std::string first = describe(explanation.first_failure); !first.empty())
    write_row(page, "first to fail", first);
  for (const auto& table : explanation.tables) write_row(page, "benchmark", describe(table));
  for (const std::string& line : explanation.symptoms) write_row(page, "symptom", line);
  if (const auto& stop = explanation.stopped) {
    write_row(page, "stops while", stop->phase);
    write_row(page, "", stop->line, Ink::faint);
  }
  for (const auto& [found, nodes, ranks] : explanation.findings) {
    Finding finding = found;
    if (nodes.size() > 1 || (nodes.size() == 1 && nodes[0] != explanation.first_failure.node))
      finding.summary += fmt::format(" It concerns {}.", listed(nodes));
    page.gap();
    write_finding(finding, page);
  }
  page.gap();
  if (!explanation.settle.empty())
    page.column(2).add("to settle it", Ink::bold).column(kTextColumn).add(explanation.settle).end_line();
  page.gap();
  for (const auto& [line, why] : explanation.harmless) {
    write_row(page, "harmless", why);
    write_row(page, "", line, Ink::faint);
  }
  for (const auto& [what, why] : explanation.not_checked) write_row(page, "not checked", what + ": " + why);
  page.gap();
  const std::array inks = {Ink::good, Ink::warning, Ink::bad, Ink::bold};
  page.column(2).add(upper(name_of(explanation.verdict)), inks[static_cast<size_t>(explanation.verdict)]);
  page.add(": " + conclusion(explanation)).end_line();
  return page.text();
}

}  // namespace allclear
