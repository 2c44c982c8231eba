#include "report/page.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/environment.h"

namespace allclear {
namespace {

constexpr size_t kWidthOfALog = 1000;
constexpr std::array kInkCodes = {"", "1", "2", "1;32", "1;33", "1;31"};

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = lower(get_variable(name));
    if (!locale.empty()) return contains(locale, "utf-8") || contains(locale, "utf8");
  }
  return false;
}

// The words, with each number joined to its unit.
Strings unbreakable_parts(std::string_view text) {
  Strings parts;
  bool follows_number = false;
  for (const std::string& word : words(text)) {
    if (follows_number) {
      parts.back() += " " + word;
    } else {
      parts.push_back(word);
    }
    follows_number =
        !follows_number && word.find_first_not_of("0123456789.") == std::string::npos && !word.ends_with('.');
  }
  return parts;
}

}  // namespace

Look Look::of(int fd) {
  Look look{.colour = isatty(fd) == 1 && get_variable("NO_COLOR").empty() && get_variable("TERM") != "dumb",
            .unicode = locale_is_utf8()};
  if (fd == STDERR_FILENO) look.width = kWidthOfALog;
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) == 0)
    look.width = size.ws_col > 0 ? std::clamp<size_t>(size.ws_col, 40, 120) : Look{}.width;
  return look;
}

size_t display_width(std::string_view text) {
  return static_cast<size_t>(
      std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; }));
}

Page& Page::add(std::string_view text, Ink ink) {
  const std::string safe = printable(text);
  const bool inked = look_.colour && ink != Ink::plain && !text.empty();
  text_ += inked ? fmt::format("\x1b[{}m{}\x1b[0m", kInkCodes[static_cast<size_t>(ink)], safe) : safe;
  column_ += display_width(safe);
  return *this;
}

Page& Page::column(size_t position) {
  if (position > column_) return add(std::string(position - column_, ' '));
  return add(column_ > 0 ? " " : "");
}

Page& Page::paragraph(std::string_view text, Ink ink) {
  const size_t indent = column_;
  std::string line;
  for (const std::string& word : unbreakable_parts(text)) {
    if (!line.empty() && indent + display_width(line) + 1 + display_width(word) > look_.width) {
      add(line, ink).end_line();
      column(indent);
      line.clear();
    }
    line += line.empty() ? word : " " + word;
  }
  return add(line, ink);
}

void Page::end_line() {
  text_ += '\n';
  column_ = 0;
}

void Page::gap() {
  if (text_ != "\n" && !text_.ends_with("\n\n")) end_line();
}

}  // namespace allclear
