#pragma once

#include <string>

#include "model/sweep.h"

namespace allclear {

// Test data that differs by rank, position and run. It is small whole numbers, of which at most two ranks at
// a position have one that matters, so a reduction is exact in every type, in any order, for any number of
// ranks.
class Pattern {
 public:
  // In elements. It is a prime, so that no block of a power of two can stand in for another.
  static constexpr size_t kPeriod = 16381;

  Pattern(const Case& row, int ranks, unsigned run)
      : row_(row), ranks_(static_cast<unsigned>(ranks)), run_(run) {}

  // The bytes of `count` elements from position `start`, or of one period if that is less.
  [[nodiscard]] std::string input_of(int rank, size_t start, size_t count) const;
  [[nodiscard]] std::string reduced(size_t start, size_t count) const;
  // In units of the last place. Only an average is rounded.
  [[nodiscard]] unsigned tolerance() const;

 private:
  [[nodiscard]] unsigned value_of(unsigned rank, size_t position) const;
  [[nodiscard]] std::array<unsigned, 2> chosen_ranks(size_t position) const;

  Case row_;
  unsigned ranks_;
  unsigned run_;
};

// What the operator mulsum multiplies that rank's input by.
inline unsigned multiplier_of(int rank) { return 1 + static_cast<unsigned>(rank) % 2; }

std::string bytes_of(double value, DataType type);

// How many elements of `width` bytes differ from the repeated `period` by more than `tolerance`.
int64_t count_differences(std::string_view bytes, std::string_view period, size_t width, unsigned tolerance);

}  // namespace allclear
