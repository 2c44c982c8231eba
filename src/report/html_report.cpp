#include "report/html_report.h"

#include "base/lists.h"
#include "report/summary.h"
#include "report/svg.h"

namespace allclear {
namespace {

constexpr std::string_view kHead = R"html(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --paper: #fff; --card: #f3f5f7; --ink: #1c2128; --faint: #5c6670; --rule: #d3d9df;
  --line: #1765c1; --second: #8a4fc7; --good: #17763a; --warn: #8f5f00; --bad: #c4262e; }
@media (prefers-color-scheme: dark) {
  :root { --paper: #12161b; --card: #1d232b; --ink: #e2e8ee; --faint: #9aa5b1; --rule: #39424d;
    --line: #5aa5f7; --second: #c39af2; --good: #4cc46f; --warn: #e0ab35; --bad: #ff7a75; }
}
body { background: var(--paper); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; max-width: 960px; margin: 2em auto;
  padding: 0 1em; overflow-wrap: anywhere; }
h1 { font-size: 1.6em; margin: 0; } h2 { font-size: 1.15em; margin: 1.8em 0 .5em; } h3 { font-size: 1em; margin: 0; }
h1 small, h3 small { font-weight: normal; font-size: .85em; color: var(--faint); }
p, ul { margin: .4em 0; } p.faint, article li { color: var(--faint); }
article { border-left: 4px solid var(--tone); background: var(--card); padding: .7em 1em; margin: .8em 0; border-radius: 4px; }
.clear { --tone: var(--good); } .usable, .warning { --tone: var(--warn); } .note, .unknown { --tone: var(--faint); }
.degraded, .broken, .error { --tone: var(--bad); } b { color: var(--tone); }
pre { font-size: 13px; margin: .2em 0; white-space: pre-wrap; }
dl { display: grid; grid-template-columns: 7em minmax(0, 1fr); gap: .2em 1em; } dt { font-weight: 600; } dd { grid-column: 2; margin: 0; }
figure { margin: 0; overflow-x: auto; }
svg { font-size: 12px; fill: var(--ink); display: block; }
svg .faint { fill: var(--faint); } svg .bad { fill: var(--bad); } svg .warn { fill: var(--warn); } svg .good { fill: var(--good); }
svg .first { fill: var(--line); } svg .second { fill: var(--second); } svg .empty { fill: var(--rule); }
svg text.bad { font-weight: 600; }
svg .node { fill: var(--card); stroke: var(--faint); } svg .culprit { fill: var(--card); stroke: var(--bad); stroke-width: 2; }
svg path { fill: none !important; stroke: var(--rule); } svg path.first { stroke: var(--line); stroke-width: 2.5; }
svg path.second { stroke: var(--second); stroke-width: 2.5; } svg path.faint { stroke: var(--faint); stroke-width: 1.5; }
svg path.good { stroke: var(--good); stroke-width: 1.5; stroke-dasharray: 6 4; }
</style>
)html";

std::string tagged(const char* tag, const Strings& rows) {
  return join(
      mapped(rows,
             [&](const std::string& row) { return fmt::format("<{0}>{1}</{0}>\n", tag, as_html(row)); }),
      "");
}

std::string of_sections(const std::vector<Section>& sections) {
  std::string text;
  for (const Section& section : sections) {
    if (section.rows.empty()) continue;
    text += tagged("dt", {section.title}) +
            (section.is_code ? "<dd>" + tagged("pre", section.rows) + "</dd>" : tagged("dd", section.rows));
  }
  return text;
}

std::string of_drawing(const char* title, const Drawing& drawing) {
  return drawing.svg.empty() ? ""
                             : fmt::format("<h2>{}</h2>\n<figure>{}</figure>\n<p class=\"faint\">{}</p>\n",
                                           title, drawing.svg, as_html(drawing.caption));
}

}  // namespace

std::string html_head() { return std::string(kHead); }

std::string html_finding(const Finding& finding) {
  return fmt::format(
      "<article class=\"{0}\"><h3><b>{0}</b> {1} "
      "<small>({2})</small></h3>\n{3}<ul>{4}</ul>{5}{6}</article>\n",
      name_of(finding.severity), as_html(finding.cause), name_of(finding.confidence),
      tagged("p", {finding.summary}), tagged("li", finding.evidence),
      finding.fix.empty() ? "" : "<h3>Fix</h3>", tagged("pre", finding.fix));
}

std::string html_report(const Assessment& assessment, const History* history) {
  const Situation& situation = assessment.situation;
  const Summary summary = summarise(assessment, history);
  const std::string verdict = lower(summary.verdict);
  std::string page = html_head();
  page += fmt::format("<title>allclear: {0}</title>\n<h1 class=\"{0}\"><b>{1}</b><small>{2}</small></h1>\n",
                      verdict, summary.verdict, as_html(summary.after_verdict));
  page += fmt::format("<p class=\"faint\">{}, checked by allclear {}</p>\n",
                      counted(situation.snapshot.nodes.size(), "node"),
                      as_html(situation.snapshot.allclear_version));
  page += join(mapped(assessment.diagnosis.findings, html_finding), "");
  page += "<dl>" + of_sections(summary.changes) + of_sections(summary.nodes) + of_sections(summary.figures) +
          "</dl>\n";
  page += of_drawing("Cabling", cabling_drawing(assessment));
  page += of_drawing("Links", heat_drawing(assessment));
  page += of_drawing("Bandwidth against message size", bandwidth_drawing(situation));
  return page + "<h2>Details</h2>\n<dl>" + of_sections(summary.settings) + of_sections(summary.remarks) +
         "</dl>\n</html>\n";
}

}  // namespace allclear
