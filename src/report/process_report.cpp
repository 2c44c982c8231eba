#include "report/process_report.h"

#include "base/lists.h"
#include "report/terminal_report.h"
#include "rules/assessment.h"

namespace allclear {
namespace {

std::string format_age(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  constexpr int64_t kMinute = 60;
  constexpr int64_t kHour = 60 * kMinute;
  constexpr int64_t kDay = 24 * kHour;
  if (whole < 2 * kMinute) return fmt::format("{} s", whole);
  if (whole < 2 * kHour) return fmt::format("{} min", whole / kMinute);
  return whole < 2 * kDay ? fmt::format("{} h", whole / kHour) : fmt::format("{} d", whole / kDay);
}

}  // namespace

void write_processes(const Snapshot& snapshot, const std::vector<FoundProcess>& processes, Page& page) {
  if (processes.empty()) return;
  std::vector<Strings> rows = {{"NODE", "PID", "USER", "AGE", "CPU", "NAME", "HOLDS"}};
  for (const FoundProcess& found : processes) {
    const JobProcess& process = found.process;
    rows.push_back({snapshot.name(found.node), std::to_string(process.pid), process.user,
                    format_age(process.age_seconds), fmt::format("{:.0f}%", process.cpu_share * 100),
                    process.name, holdings_of(process)});
  }
  std::vector<size_t> starts = {2};
  for (size_t column = 0; column + 1 < rows[0].size(); ++column) {
    size_t width = 0;
    for (const Strings& row : rows) width = std::max(width, display_width(printable(row[column])));
    starts.push_back(starts.back() + width + 2);
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t column = 0; column < starts.size(); ++column)
      page.column(starts[column]).add(rows[i][column], i == 0 ? Ink::bold : Ink::plain);
    page.end_line();
    if (i == 0) continue;
    const ProcessVerdict& standing = processes[i - 1].standing;
    page.column(starts[1]).add(standing.left_over ? "left over: " : "kept: ",
                               standing.left_over ? Ink::warning : Ink::good);
    page.paragraph(standing.why, Ink::faint).end_line();
  }
}

std::string cleaning_report(const Situation& situation, const Diagnosis& diagnosis,
                            const CleaningTally& tally, Look look) {
  Page page(look);
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity != Severity::error) continue;
    page.gap();
    write_finding(finding, page);
  }
  page.gap();
  for (const NotChecked& gap : diagnosis.not_checked)
    page.column(2).paragraph("Not checked: " + gap.what + ": " + gap.why).end_line();
  if (tally.agreed)
    page.column(2)
        .add(fmt::format("Ended {}, and removed {}.", counted(tally.ended, "process"),
                         counted(tally.removed_files, "shared-memory file")))
        .end_line();
  if (tally.pending > 0)
    page.column(2)
        .add(fmt::format("{} left over. To end {}, add --yes.", counted(tally.pending, "process"),
                         tally.pending == 1 ? "it" : "them"),
             Ink::warning)
        .end_line();
  if (verdict_of(diagnosis) == Verdict::clear)
    page.column(2)
        .add("Nothing is left over on " + situation.names(situation.fabric.nodes) + ".", Ink::good)
        .end_line();
  return page.text();
}

}  // namespace allclear
