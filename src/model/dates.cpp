#include "model/dates.h"

#include <array>
#include <ctime>

namespace allclear {
namespace {

constexpr const char* kStoredDate = "%Y-%m-%dT%H:%M:%SZ";

std::string format_in_utc(std::time_t seconds, const char* format) {
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

}  // namespace

std::string current_date() { return format_in_utc(std::time(nullptr), kStoredDate); }

std::optional<int64_t> parse_date(const std::string& date) {
  std::tm parts{};
  const char* end = strptime(date.c_str(), kStoredDate, &parts);
  if (end == nullptr || *end != '\0') return std::nullopt;
  return timegm(&parts);
}

std::string date_in_words(const std::string& date) {
  const auto seconds = parse_date(date);
  return seconds ? format_in_utc(*seconds, "%Y-%m-%d %H:%M UTC") : "";
}

}  // namespace allclear
