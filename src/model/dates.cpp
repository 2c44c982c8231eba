#include "model/dates.h"

#include <array>
#include <ctime>

namespace allclear {
namespace {

constexpr const char* kStoredDate = "%Y-%m-%dT%H:%M:%SZ";

std::tm in_utc(std::time_t seconds) {
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  return parts;
}

}  // namespace

std::string current_date() {
  const std::tm parts = in_utc(std::time(nullptr));
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), kStoredDate, &parts)};
}

std::optional<int64_t> parse_date(const std::string& date) {
  std::tm parts{};
  const char* end = strptime(date.c_str(), kStoredDate, &parts);
  if (end == nullptr || *end != '\0') return std::nullopt;
  return timegm(&parts);
}

std::string date_in_words(const std::string& date) {
  const auto seconds = parse_date(date);
  if (!seconds) return "";
  const std::tm parts = in_utc(*seconds);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M UTC", &parts)};
}

}  // namespace allclear
