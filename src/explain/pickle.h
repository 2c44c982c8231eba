#pragma once

#include <cstdint>
#include <vector>

#include "base/result.h"

namespace allclear::explain {

// A Python pickle of plain data. Nothing in it is ever executed: one that names a class or a function is
// refused. Values refer to each other by index, so shared and cyclic ones cost nothing.
struct Pickle {
  enum class Kind : uint8_t { none, integer, text, list, dictionary };
  struct Value {
    Kind kind = Kind::none;
    int64_t integer = 0;          // Booleans too. Floats are read as none.
    std::string_view text;        // Points into the parsed bytes.
    std::vector<uint32_t> items;  // Tuples are lists. A dictionary's keys and values alternate.
  };

  std::vector<Value> values;
  uint32_t root = 0;
};

Result<Pickle> parse_pickle(std::string_view bytes);

}  // namespace allclear::explain
