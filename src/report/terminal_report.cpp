#include "report/terminal_report.h"

#include "report/cabling_picture.h"
#include "report/heat_map.h"
#include "report/server_picture.h"
#include "report/summary.h"
#include "rules/fixes.h"

namespace allclear {
namespace {

constexpr size_t kFixIndent = 9;
constexpr size_t kLongestManualRepair = 160;

void write_sections(Page& page, const std::vector<Section>& sections) {
  for (const Section& section : sections) {
    for (const std::string& row : section.rows) {
      page.column(2).add(&row == section.rows.data() ? section.title : "", Ink::bold).column(kReportIndent);
      if (section.is_code) {
        page.add(row);
      } else {
        page.paragraph(row);
      }
      page.end_line();
    }
  }
  page.gap();
}

// A command is never wrapped, so that it can be pasted. It follows a colon, and has no full stop.
void write_fix(const std::string& fix, Page& page) {
  const size_t colon = fix.find(": ");
  const bool is_too_long = kFixIndent + display_width(fix) > page.look().width;
  if (is_too_long && fix.ends_with('.')) {
    page.paragraph(fix);
  } else if (is_too_long && colon != std::string::npos) {
    page.paragraph(fix.substr(0, colon + 1)).end_line();
    page.column(kFixIndent + 2).add(fix.substr(colon + 2));
  } else {
    page.add(fix);
  }
  page.end_line();
}

// Long commands by hand would bury the report. The JSON keeps them.
Strings fixes_to_show(const Finding& finding) {
  const auto by_hand = std::find(finding.fix.begin(), finding.fix.end(), kOrByHand);
  const auto is_long = [](const std::string& line) { return line.size() > kLongestManualRepair; };
  if (std::none_of(by_hand, finding.fix.end(), is_long)) return finding.fix;
  Strings fixes(finding.fix.begin(), by_hand);
  fixes.emplace_back("Without --apply, it only prints the commands.");
  return fixes;
}

void write_findings(const Diagnosis& diagnosis, bool notes, Page& page) {
  for (const Finding& finding : diagnosis.findings) {
    if ((finding.severity == Severity::note) != notes) continue;
    write_finding(finding, page);
    page.gap();
  }
}

}  // namespace

void write_finding(const Finding& finding, Page& page) {
  const std::array inks = {Ink::bad, Ink::warning, Ink::bold};
  page.column(2).add(name_of(finding.severity), inks[static_cast<size_t>(finding.severity)]).add("  ");
  page.add(finding.cause, Ink::bold).add(" (" + name_of(finding.confidence) + ")").end_line();
  page.column(4).paragraph(finding.summary).end_line();
  for (const std::string& line : finding.evidence)
    page.column(6).add("- ", Ink::faint).paragraph(line, Ink::faint).end_line();
  const Strings fixes = fixes_to_show(finding);
  for (const std::string& fix : fixes) {
    page.column(4).add(&fix == fixes.data() ? "Fix:" : "", Ink::bold).column(kFixIndent);
    write_fix(fix, page);
  }
}

std::string terminal_report(const Assessment& assessment, Look look, const History* history) {
  const Situation& situation = assessment.situation;
  const Summary summary = summarise(assessment, history);
  Page page(look);
  page.gap();
  write_findings(assessment.diagnosis, false, page);
  write_sections(page, summary.changes);
  write_sections(page, summary.nodes);
  draw_cabling(situation, page);
  page.gap();
  if (!situation.snapshot.request.passive) draw_servers(situation, page);
  write_sections(page, summary.figures);
  if (situation.snapshot.request.all_pairs) draw_heat_map(situation, page);
  page.gap();
  write_sections(page, summary.settings);
  write_findings(assessment.diagnosis, true, page);
  write_sections(page, summary.remarks);
  const std::array inks = {situation.snapshot.request.passive ? Ink::bold : Ink::good, Ink::warning, Ink::bad,
                           Ink::bad};
  page.column(2)
      .add(summary.verdict, inks[static_cast<size_t>(assessment.verdict)])
      .add(summary.after_verdict)
      .end_line();
  return page.text();
}

}  // namespace allclear
