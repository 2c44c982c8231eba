#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace allclear {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool contains(std::string_view text, std::string_view part);

// The non-empty pieces between any of the separators.
Strings split(std::string_view text, std::string_view separators);
Strings words(std::string_view text);
// Every line, empty ones too, whether it ends in LF, CRLF or CR.
Strings lines(std::string_view text);
std::string join(const Strings& parts, std::string_view separator);
// With `by` in place of every `part`.
std::string replaced(std::string text, std::string_view part, std::string_view by);
// What follows the first `marker`, or nothing if there is none.
std::string_view after(std::string_view text, std::string_view marker);

// The whole of `text` must be the number.
std::optional<int64_t> parse_integer(std::string_view text, int base = 10);
// The first word that looks like 4.1 or 2.28.9, or "".
std::string find_version(std::string_view text);

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);

bool is_utf8(std::string_view text);
// Safe for a terminal: control characters, direction overrides and invalid UTF-8 become \xNN.
std::string printable(std::string_view text);
// One word for a POSIX shell, quoted only if it has to be.
std::string shell_quote(std::string_view word);

// "1 node", "2 nodes".
std::string counted(size_t count, std::string_view noun);
// "a, b and c"; past `most`, "a, b and 5 more".
std::string listed(const Strings& items, size_t most = 6);

}  // namespace allclear
