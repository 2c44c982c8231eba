#pragma once

#include <set>

#include "rules/assessment.h"

namespace allclear {

// Stays text in an element and in an attribute.
std::string as_html(std::string_view text);

// Styles are the classes of html_report.cpp. A hint appears when the pointer rests on the shape.
class Canvas {
 public:
  struct Point {
    double x = 0;
    double y = 0;
  };

  void text(Point at, std::string_view text, std::string_view style = "", std::string_view anchor = "start");
  // Reads upwards from that point.
  void upright_text(Point at, std::string_view text, std::string_view style = "");
  void box(Point corner, Point size, std::string_view style, std::string_view hint = "");
  void dot(Point centre, std::string_view style, std::string_view hint);
  void line(const std::vector<Point>& points, std::string_view style = "");
  [[nodiscard]] std::string svg(Point size) const;

  static constexpr double kLetterWidth = 7.2;

 private:
  std::string shapes_;
};

struct Drawing {
  std::string svg;  // Empty if there is nothing to show.
  std::string caption;
};

// The nodes to show in red: those that errors and warnings single out.
std::set<NodeId> culprits_of(const Assessment& assessment);

Drawing cabling_drawing(const Assessment& assessment);
Drawing bandwidth_drawing(const Situation& situation);
Drawing heat_drawing(const Assessment& assessment);

}  // namespace allclear
