#pragma once

#include <string>

#include "base/text.h"

namespace allclear {

// Where the text of a check's report starts, behind its labels.
inline constexpr size_t kReportIndent = 14;

enum class Ink { plain, bold, faint, good, warning, bad };

struct Look {
  bool colour = false;
  bool unicode = false;
  size_t width = 80;

  // Colour only on a terminal, and never under NO_COLOR. A stderr that is no terminal is a log, whose
  // sentences stay whole for grep.
  static Look of(int fd);
};

// Text for a person. All that goes in is made printable, so nothing that a node said can steer the terminal.
class Page {
 public:
  explicit Page(Look look) : look_(look) {}

  Page& add(std::string_view text, Ink ink = Ink::plain);
  // Pads with spaces up to a column, or adds one space if the line is past it.
  Page& column(size_t position);
  // Wraps at spaces, and indents further lines to where this one began.
  Page& paragraph(std::string_view text, Ink ink = Ink::plain);
  void end_line();
  // One empty line, however often it is asked for.
  void gap();

  [[nodiscard]] const Look& look() const { return look_; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  Look look_;
  std::string text_;
  size_t column_ = 0;
};

// In characters, and not in bytes.
size_t display_width(std::string_view text);

}  // namespace allclear
