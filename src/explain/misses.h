#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace allclear::explain {

// Remembers the lines that hold a pattern's literal and don't fit it, so that a warning which is repeated a
// million times costs a look-up each. Lines count as the same if they differ only in times and long numbers.
class Misses {
 public:
  // `place` is where the line begins, and is different for each line.
  [[nodiscard]] bool has(size_t matcher, std::string_view line, uint64_t place);
  // Of the last has().
  void add();

 private:
  std::vector<uint64_t> slots_;  // Empty until so many lines have missed that it pays.
  uint64_t count_ = 0;
  uint64_t place_ = UINT64_MAX;
  uint64_t shape_ = 0;
  uint64_t key_ = 0;
};

}  // namespace allclear::explain
