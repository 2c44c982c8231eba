#pragma once

#include "base/ip_address.h"
#include "base/text.h"

namespace allclear {

// Calls `change` on each string and address in `value`, at any depth, except in the fields for which
// `skip(owner, key)` is true.
template <typename T, typename Change, typename Skip>
void change_each_text(T& value, const Change& change, const Skip& skip) {
  if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, IpAddress> || std::is_same_v<T, Cidr>) {
    change(value);
  } else if constexpr (requires { value.has_value(); }) {
    if (value) change_each_text(*value, change, skip);
  } else if constexpr (requires { value.begin(); }) {
    for (auto& element : value) change_each_text(element, change, skip);
  } else if constexpr (std::is_class_v<T>) {
    value.visit([&](std::string_view names, auto&... fields) {
      static const Strings keys = split(names, ", ");
      size_t next = 0;
      ((skip(value, keys[next++]) ? void() : change_each_text(fields, change, skip)), ...);
    });
  }
}

}  // namespace allclear
