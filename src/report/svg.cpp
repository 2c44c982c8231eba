#include "report/svg.h"

#include "causes/catalogue.h"

namespace allclear {

std::string as_html(std::string_view text) {
  std::string result = printable(text);
  for (const auto& [sign, entity] : {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}})
    result = replaced(result, sign, entity);
  return result;
}

std::set<NodeId> culprits_of(const Assessment& assessment) {
  std::set<NodeId> culprits;
  for (const Finding& finding : assessment.diagnosis.findings) {
    if (finding.severity == Severity::note) continue;
    // Beside a fault of one node, a warning about all would turn everything red.
    const bool names_all = finding.nodes.size() == assessment.situation.snapshot.nodes.size();
    const bool is_minor =
        finding.severity == Severity::warning && cause_by_id(finding.cause).scope == CauseScope::setting;
    if (!names_all || (culprits.empty() && !is_minor))
      culprits.insert(finding.nodes.begin(), finding.nodes.end());
  }
  return culprits;
}

void Canvas::text(Point at, std::string_view text, std::string_view style, std::string_view anchor) {
  shapes_ += fmt::format(R"(<text x="{:.0f}" y="{:.0f}" class="{}" text-anchor="{}">{}</text>)", at.x, at.y,
                         style, anchor, as_html(text));
}

void Canvas::upright_text(Point at, std::string_view text, std::string_view style) {
  shapes_ +=
      fmt::format(R"svg(<text transform="translate({:.0f} {:.0f}) rotate(-90)" class="{}">{}</text>)svg",
                  at.x, at.y, style, as_html(text));
}

void Canvas::box(Point corner, Point size, std::string_view style, std::string_view hint) {
  shapes_ += fmt::format(R"(<rect x="{:g}" y="{:g}" width="{:g}" height="{:g}" class="{}">{}</rect>)",
                         corner.x, corner.y, size.x, size.y, style,
                         hint.empty() ? "" : "<title>" + as_html(hint) + "</title>");
}

void Canvas::dot(Point centre, std::string_view style, std::string_view hint) {
  shapes_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="4.5" class="{}"><title>{}</title></circle>)",
                         centre.x, centre.y, style, as_html(hint));
}

void Canvas::line(const std::vector<Point>& points, std::string_view style) {
  std::string path;
  for (const Point& point : points)
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? "M" : "L", point.x, point.y);
  shapes_ += fmt::format(R"(<path d="{}" class="{}"/>)", path, style);
}

std::string Canvas::svg(Point size) const {
  return fmt::format(R"(<svg role="img" width="{:.0f}" height="{:.0f}">{}</svg>)", size.x, size.y, shapes_);
}

}  // namespace allclear
