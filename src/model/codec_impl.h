#pragma once

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/text.h"
#include "model/codec.h"
#include "model/names.h"

#define ALLCLEAR_CODEC(Type)                \
  template std::string encode(const Type&); \
  template Result<Type> decode(std::string_view)

namespace allclear::codec {

using Json = nlohmann::json;

// In memory. It holds 65,536 nodes, or a million trials.
inline constexpr size_t kMaxListBytes = size_t{400} << 20;

// A value of the wrong kind. Each level that it passes through adds to the path.
struct Mismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
  std::string path;
};

template <typename T>
inline constexpr bool is_vector = false;
template <typename T>
inline constexpr bool is_vector<std::vector<T>> = true;
template <typename T>
inline constexpr bool is_optional = false;
template <typename T>
inline constexpr bool is_optional<std::optional<T>> = true;
template <typename T>
concept WrittenAsText = requires {
  T::parse("");
};

Json write_string(const std::string& text);
std::string read_string(const Json& json);
void require(bool condition, const char* expected);
Result<Json> parse(std::string_view text);

template <typename T>
Json write(const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return write_string(value);
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::isfinite(value) ? value : 0.0;
  } else if constexpr (std::is_integral_v<T>) {
    return value;
  } else if constexpr (is_optional<T>) {
    return value ? write(*value) : Json();
  } else if constexpr (is_vector<T>) {
    Json list = Json::array();
    for (const auto& element : value) list.push_back(write(element));
    return list;
  } else if constexpr (WrittenAsText<T>) {
    return value.text();
  } else {
    Json object = Json::object();
    value.visit([&](std::string_view names, const auto&... fields) {
      static const Strings keys = split(names, ", ");
      size_t next = 0;
      ((object[keys[next++]] = write(fields)), ...);
    });
    return object;
  }
}

template <typename T>
void read(const Json& json, T& value);

template <typename T>
void read_field(const Json& object, const std::string& key, T& field) {
  const auto found = object.find(key);
  try {
    if (found != object.end()) read(*found, field);
  } catch (Mismatch& mismatch) {
    mismatch.path.insert(0, "." + key);
    throw;
  }
}

template <typename T>
void read(const Json& json, T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    value = read_string(json);
  } else if constexpr (std::is_enum_v<T>) {
    const auto parsed = parse_name<T>(read_string(json));
    require(parsed.has_value(), "a known name");
    value = *parsed;
  } else if constexpr (std::is_same_v<T, bool>) {
    require(json.is_boolean(), "true or false");
    value = json.get<bool>();
  } else if constexpr (std::is_floating_point_v<T>) {
    require(json.is_number(), "a number");
    value = json.get<T>();
  } else if constexpr (std::is_integral_v<T>) {
    require(json.is_number_integer() && std::in_range<T>(json.get<int64_t>()), "a whole number in range");
    value = json.get<T>();
  } else if constexpr (is_optional<T>) {
    if (!json.is_null()) read(json, value.emplace());
  } else if constexpr (is_vector<T>) {
    require(json.is_array(), "a list");
    require(json.size() <= kMaxListBytes / sizeof(typename T::value_type), "a shorter list");
    for (const Json& element : json) read(element, value.emplace_back());
  } else if constexpr (WrittenAsText<T>) {
    const auto parsed = T::parse(read_string(json));
    require(parsed.has_value(), "an address");
    value = *parsed;
  } else {
    require(json.is_object(), "an object");
    value.visit([&](std::string_view names, auto&... fields) {
      static const Strings keys = split(names, ", ");
      size_t next = 0;
      (read_field(json, keys[next++], fields), ...);
    });
  }
}

}  // namespace allclear::codec

namespace allclear {

template <typename T>
std::string encode(const T& value) {
  return codec::write(value).dump();
}

template <typename T>
Result<T> decode(std::string_view json) {
  const auto parsed = codec::parse(json);
  if (!parsed) return parsed.error();
  T value{};
  try {
    codec::read(*parsed, value);
  } catch (const codec::Mismatch& mismatch) {
    const std::string place = mismatch.path.empty() ? "the top level" : mismatch.path;
    return Error{fmt::format("{} should be {}", place, mismatch.what())};
  }
  return value;
}

}  // namespace allclear
