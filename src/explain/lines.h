#pragma once

#include <cstdint>
#include <string>

namespace allclear::explain {

inline constexpr size_t kReach = 2048;  // How far a line is read to either side of a literal.

uint64_t count_newlines(std::string_view text);
// The line that holds `place`, cut to kReach before it and twice that after it.
std::string_view line_around(std::string_view text, size_t place);
// The last line that isn't empty before the one that begins at `place`.
std::string_view line_before(std::string_view text, size_t place);
// Whether the text is one line, many times over.
bool is_one_line_repeated(std::string_view text);
// As much of a line as is worth quoting, with `focus` in it.
std::string excerpt(std::string_view line, size_t focus);

}  // namespace allclear::explain
