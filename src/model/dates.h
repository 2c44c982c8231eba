#pragma once

#include <cstdint>
#include <optional>
#include <string>

// Dates are stored in UTC, so that a report reads the same wherever it is replayed.
namespace allclear {

// "2026-03-01T09:30:00Z"
std::string current_date();
// The seconds since 1970. None for anything but the form above.
std::optional<int64_t> parse_date(const std::string& date);
// "2026-03-01 09:30 UTC", or "" if it is no date.
std::string date_in_words(const std::string& date);

}  // namespace allclear
