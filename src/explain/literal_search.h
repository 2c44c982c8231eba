#pragma once

#include <cstdint>

#include "base/text.h"

namespace allclear::explain {

// Finds any of many strings in one pass. It looks up five bytes at every second place in a table of bits
// that fits the first cache, and compares only where a bit is set.
class LiteralSearch {
 public:
  static constexpr size_t kShortest = 6;

  struct Match {
    size_t place;  // Somewhere within the literal.
    size_t owner;
  };

  LiteralSearch();
  void add(const std::string& literal, size_t owner);
  // Those with a place from `from` up to `to`, in order. Adjoining ranges miss none.
  void find(std::string_view text, size_t from, size_t to, std::vector<Match>& matches) const;

 private:
  struct Entry {
    std::string literal;
    uint64_t gram;
    size_t offset;  // Of the gram in the literal.
    size_t owner;
    uint32_t next;  // In its bucket; 0 ends it.
    size_t depth;   // How many entries the bucket has from here on.
  };

  [[nodiscard]] size_t sharers(const char* bytes) const;
  void compare(std::string_view text, size_t place, uint64_t gram, std::vector<Match>& matches) const;

  std::vector<uint64_t> bits_;
  std::vector<uint32_t> buckets_;
  std::vector<Entry> entries_;
};

}  // namespace allclear::explain
