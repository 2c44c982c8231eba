#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>

namespace allclear {

// A plain struct or a number from its bytes in memory. What `bytes` is too short for stays zero.
template <typename T>
T from_raw(std::string_view bytes) {
  T value{};
  if (!bytes.empty()) std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

template <typename T>
std::string to_raw(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace allclear
