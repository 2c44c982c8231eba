#include "report/markdown_report.h"

#include "base/lists.h"
#include "report/cabling_picture.h"
#include "report/heat_map.h"
#include "report/server_picture.h"
#include "report/summary.h"

namespace allclear {
namespace {

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    if (contains("\\`*_[]<>|&~#@$", std::string_view(&c, 1))) result += '\\';
    result += c;
  }
  return result;
}

// With a fence that nothing inside can close.
std::string fenced(const Strings& rows) {
  const std::string text = join(mapped(rows, printable), "\n");
  std::string fence = "```";
  while (contains(text, fence)) fence += '`';
  return rows.empty() ? "" : fmt::format("{0}text\n{1}\n{0}\n\n", fence, text);
}

std::string as_markdown(const std::vector<Section>& sections) {
  std::string text;
  for (const Section& section : sections) {
    if (section.rows.empty()) continue;
    text += "**" + escaped(section.title) + "**\n\n";
    if (section.is_code) {
      text += fenced(section.rows);
      continue;
    }
    for (const std::string& row : section.rows) text += "- " + escaped(row) + "\n";
    text += "\n";
  }
  return text;
}

}  // namespace

std::string markdown_report(const Assessment& assessment, const History* history) {
  const Situation& situation = assessment.situation;
  const Summary summary = summarise(assessment, history);
  std::string text = fmt::format("## allclear {}: {}{}\n\n", escaped(situation.snapshot.allclear_version),
                                 summary.verdict, escaped(summary.after_verdict));
  for (const Finding& finding : assessment.diagnosis.findings) {
    text += fmt::format("**{}: `{}`** ({}). {}\n\n", name_of(finding.severity), finding.cause,
                        name_of(finding.confidence), escaped(finding.summary));
    text += fenced(finding.evidence) + (finding.fix.empty() ? "" : "Fix:\n\n") + fenced(finding.fix);
  }
  Page pictures(Look{.unicode = true});
  draw_cabling(situation, pictures);
  if (!situation.snapshot.request.passive) draw_servers(situation, pictures);
  if (situation.snapshot.request.all_pairs) draw_heat_map(situation, pictures);
  return text + as_markdown(summary.changes) + as_markdown(summary.nodes) +
         fenced(split(pictures.text(), "\n")) + as_markdown(summary.figures) + as_markdown(summary.settings) +
         as_markdown(summary.remarks);
}

}  // namespace allclear
