#include "explain/misses.h"

#include <array>
#include <functional>

namespace allclear::explain {
namespace {

constexpr uint64_t kMissesBeforeRemembering = 20000;
constexpr unsigned kSlotBits = 18;
constexpr size_t kLongestCode = 3;  // Exit codes, signals and error numbers decide whether a pattern fits.

uint64_t shape_of(std::string_view line) {
  std::array<char, 8192> shape;
  size_t size = 0;
  const auto is_digit_at = [&](size_t at) { return at < line.size() && line[at] >= '0' && line[at] <= '9'; };
  size_t masked_until = SIZE_MAX - 1;
  for (size_t at = 0; at < line.size() && size + kLongestCode < shape.size();) {
    if (!is_digit_at(at)) {
      shape[size++] = line[at++];
      continue;
    }
    const size_t begin = at;
    while (is_digit_at(at)) ++at;
    const bool in_time =
        (is_digit_at(at + 1) && line[at] == ':') || (begin == masked_until + 1 && line[masked_until] != ' ');
    const bool of_rank = line.substr(0, begin).ends_with("[rank");
    if (in_time || of_rank || at - begin > kLongestCode) {
      shape[size++] = '\0';
      masked_until = at;
    } else {
      size += line.copy(shape.data() + size, at - begin, begin);
    }
  }
  return std::hash<std::string_view>()({shape.data(), size});
}

}  // namespace

bool Misses::has(size_t matcher, std::string_view line, uint64_t place) {
  if (slots_.empty()) return false;
  if (place != place_) shape_ = shape_of(line);
  place_ = place;
  key_ = (shape_ + matcher) * 0x9E3779B97F4A7C15 | 1;
  return slots_[key_ >> (64 - kSlotBits)] == key_;
}

void Misses::add() {
  if (!slots_.empty()) slots_[key_ >> (64 - kSlotBits)] = key_;
  if (++count_ == kMissesBeforeRemembering) slots_.resize(size_t{1} << kSlotBits);
}

}  // namespace allclear::explain
