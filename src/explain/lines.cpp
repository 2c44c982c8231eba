#include "explain/lines.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace allclear::explain {

uint64_t count_newlines(std::string_view text) {
  constexpr size_t kRun = 240;  // A fixed count, which the compiler turns into vector code.
  uint64_t total = 0;
  for (; text.size() >= kRun; text.remove_prefix(kRun)) {
    const char* bytes = text.data();
    uint8_t count = 0;
    for (size_t i = 0; i < kRun; ++i) count = static_cast<uint8_t>(count + (bytes[i] == '\n' ? 1 : 0));
    total += count;
  }
  return total + static_cast<uint64_t>(std::count(text.begin(), text.end(), '\n'));
}

// A carriage return ends a line too, as a progress bar's must not become part of a message.
std::string_view line_around(std::string_view text, size_t place) {
  size_t begin = place - std::min(place, kReach);
  size_t end = std::min(text.size(), place + 2 * kReach);
  for (const char mark : {'\n', '\r'}) {
    if (const void* found = memrchr(text.data() + begin, mark, place - begin))
      begin = static_cast<size_t>(static_cast<const char*>(found) - text.data()) + 1;
    end = std::min(end, text.substr(0, end).find(mark, place));
  }
  return text.substr(begin, end - begin);
}

std::string excerpt(std::string_view line, size_t focus) {
  constexpr size_t kMaxQuotedBytes = 300;
  const auto at_character = [&](size_t place) {
    while (place < line.size() && (line[place] & 0xC0) == 0x80) ++place;
    return std::min(place, line.size());
  };
  const bool cut = line.size() > kMaxQuotedBytes && focus > kMaxQuotedBytes / 2;
  const size_t begin = cut ? at_character(focus - kMaxQuotedBytes / 4) : 0;
  const size_t end = at_character(begin + kMaxQuotedBytes);
  return fmt::format("{}{}{}", cut ? "..." : "", trim(line.substr(begin, end - begin)),
                     end < line.size() ? "..." : "");
}

bool is_one_line_repeated(std::string_view text) {
  const size_t length = text.substr(0, kReach).find('\n') + 1;
  return length > 0 && text.size() > 4 * kReach && text.starts_with(text.substr(length));
}

std::string_view line_before(std::string_view text, size_t place) {
  const size_t last = text.substr(0, place).find_last_not_of("\r\n");
  return last == std::string_view::npos ? "" : line_around(text, last);
}

}  // namespace allclear::explain
