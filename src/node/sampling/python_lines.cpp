#include <algorithm>
#include <limits>

#include "node/sampling/python_layout.h"

// The three formats of a code object's table of lines, as CPython's own notes describe them.
namespace allclear {
namespace {

class LineTable {
 public:
  explicit LineTable(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] bool empty() const { return bytes_.empty(); }

  unsigned next() {
    if (bytes_.empty()) return 0;
    const auto byte = static_cast<unsigned char>(bytes_[0]);
    bytes_.remove_prefix(1);
    return byte;
  }

  int next_signed() {
    const int byte = static_cast<int>(next());
    return byte < 128 ? byte : byte - 256;
  }

  // Six bits a byte, the lowest first. The lowest bit of all is the sign.
  int64_t next_varint() {
    uint64_t value = 0;
    for (unsigned shift = 0, byte = 64; (byte & 64U) != 0 && shift < 36; shift += 6) {
      byte = next();
      value |= uint64_t{byte & 63U} << shift;
    }
    const auto magnitude = static_cast<int64_t>(value >> 1U);
    return (value & 1U) != 0 ? -magnitude : magnitude;
  }

  // Only the first byte of an entry has its top bit set.
  void skip_columns() {
    while (!bytes_.empty() && static_cast<unsigned char>(bytes_[0]) < 128) bytes_.remove_prefix(1);
  }

 private:
  std::string_view bytes_;
};

// Up to 3.9, each pair says where the next line starts.
int64_t lines_by_starts(LineTable table, int64_t offset) {
  int64_t line = 0;
  for (int64_t start = table.next(); start <= offset && !table.empty(); start += table.next())
    line += table.next_signed();
  return line;
}

// In 3.10, each pair says how long its line is.
int64_t lines_by_lengths(LineTable table, int64_t offset) {
  constexpr int kNoLine = -128;
  int64_t line = 0;
  for (int64_t end = 0; end <= offset && !table.empty();) {
    end += table.next();
    const int step = table.next_signed();
    if (step != kNoLine) line += step;
  }
  return line;
}

// From 3.11, an entry's first byte has its form, and how many instructions it covers.
int64_t lines_by_locations(LineTable table, int64_t offset) {
  constexpr unsigned kOneLine = 10;
  constexpr unsigned kNoColumns = 13;
  constexpr unsigned kLong = 14;
  int64_t line = 0;
  for (int64_t end = 0; end <= offset && !table.empty();) {
    const unsigned head = table.next();
    const unsigned form = head >> 3U & 15U;
    end += int64_t{2} * ((head & 7U) + 1);
    if (form >= kOneLine && form < kNoColumns) line += form - kOneLine;
    if (form == kNoColumns || form == kLong) line += table.next_varint();
    table.skip_columns();
  }
  return line;
}

}  // namespace

int python_line(int minor, std::string_view table, int first_line, int64_t offset) {
  const auto count_lines = minor <= 9 ? lines_by_starts : minor == 10 ? lines_by_lengths : lines_by_locations;
  const int64_t line = first_line + count_lines(LineTable(table), offset);
  return static_cast<int>(std::clamp<int64_t>(line, 0, std::numeric_limits<int>::max()));
}

}  // namespace allclear
