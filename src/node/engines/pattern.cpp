#include "node/engines/pattern.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace allclear {
namespace {

// Three times the largest sum, and the square of the largest factor, fit an int8 or a bfloat16's mantissa.
constexpr unsigned kLargestTerm = 30;
constexpr unsigned kLargestFactor = 11;

unsigned scrambled(size_t position, unsigned salt) {
  auto bits = static_cast<uint32_t>(position % Pattern::kPeriod + 1) * 2654435761U + salt * 0x85EBCA6BU;
  bits = (bits ^ bits >> 15U) * 0x2C1B3C6DU;
  return bits ^ bits >> 13U;
}

// For values that are positive or zero, and that a half holds as a normal number.
uint16_t half_of(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return bits < 113U << 23U ? 0 : static_cast<uint16_t>((bits - (112U << 23U) + 0x1000) >> 13U);
}

// Little-endian, as every machine with such an accelerator is.
uint64_t bits_of(double value, DataType type) {
  const auto single = static_cast<float>(value);
  if (type == DataType::float64) return std::bit_cast<uint64_t>(value);
  if (type == DataType::float32) return std::bit_cast<uint32_t>(single);
  if (type == DataType::bfloat16) return (std::bit_cast<uint32_t>(single) + 0x8000) >> 16U;
  return type == DataType::half ? half_of(single) : static_cast<uint64_t>(value);
}

template <typename Value>
std::string render(DataType type, size_t start, size_t count, Value value_at) {
  const size_t width = width_of(type);
  count = std::min(count, Pattern::kPeriod);
  std::string bytes(count * width + sizeof(uint64_t), '\0');
  for (size_t i = 0; i < count; ++i) {
    const uint64_t bits = bits_of(value_at(start + i), type);
    std::memcpy(&bytes[i * width], &bits, sizeof bits);
  }
  bytes.resize(count * width);
  return bytes;
}

}  // namespace

std::array<unsigned, 2> Pattern::chosen_ranks(size_t position) const {
  const unsigned bits = scrambled(position, run_);
  const unsigned one = bits % ranks_;
  return {one, ranks_ == 1 ? one : (one + 1 + (bits >> 16U) % (ranks_ - 1)) % ranks_};
}

unsigned Pattern::value_of(unsigned rank, size_t position) const {
  const unsigned bits = scrambled(position, run_ + 7919 * (rank + 1));
  if (!reduces(row_.collective)) return 1 + bits % 120;
  const auto chosen = chosen_ranks(position);
  if (rank == chosen[0] || rank == chosen[1])
    return 1 + bits % (row_.reduction == Reduction::prod ? kLargestFactor : kLargestTerm);
  // The other ranks hold what changes nothing.
  if (row_.reduction == Reduction::prod) return 1;
  return row_.reduction == Reduction::min ? kLargestTerm + 1 : 0;
}

std::string Pattern::input_of(int rank, size_t start, size_t count) const {
  return render(row_.type, start, count,
                [&](size_t position) { return value_of(static_cast<unsigned>(rank), position); });
}

std::string Pattern::reduced(size_t start, size_t count) const {
  return render(row_.type, start, count, [&](size_t position) -> double {
    const auto chosen = chosen_ranks(position);
    const auto term = [&](unsigned rank) {
      return value_of(rank, position) *
             (row_.reduction == Reduction::mulsum ? multiplier_of(static_cast<int>(rank)) : 1);
    };
    const unsigned a = term(chosen[0]);
    const unsigned b = term(chosen[1]);
    if (ranks_ == 1) return a;
    if (row_.reduction == Reduction::prod) return a * b;
    if (row_.reduction == Reduction::max) return std::max(a, b);
    if (row_.reduction == Reduction::min) return std::min(a, b);
    return static_cast<double>(a + b) / (row_.reduction == Reduction::avg ? ranks_ : 1);
  });
}

unsigned Pattern::tolerance() const {
  return reduces(row_.collective) && row_.reduction == Reduction::avg && row_.type >= DataType::half ? 3 : 0;
}

std::string bytes_of(double value, DataType type) {
  return render(type, 0, 1, [&](size_t /*position*/) { return value; });
}

int64_t count_differences(std::string_view bytes, std::string_view period, size_t width, unsigned tolerance) {
  int64_t wrong = 0;
  for (size_t start = 0; start < bytes.size(); start += period.size()) {
    const std::string_view piece = bytes.substr(start, period.size());
    if (period.starts_with(piece)) continue;
    for (size_t at = 0; at < piece.size(); at += width) {
      uint64_t found = 0;
      uint64_t expected = 0;
      std::memcpy(&found, &piece[at], width);
      std::memcpy(&expected, &period[at], width);
      wrong += std::max(found, expected) - std::min(found, expected) > tolerance ? 1 : 0;
    }
  }
  return wrong;
}

}  // namespace allclear
