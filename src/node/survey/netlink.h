#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "base/result.h"

// Questions to the kernel's routing socket. Unlike sysfs, it always answers for this network namespace.
namespace allclear::netlink {

template <typename T>
T read_as(std::string_view bytes) {
  T value{};
  if (!bytes.empty()) std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

class Attributes {
 public:
  explicit Attributes(std::string_view bytes);

  [[nodiscard]] bool has(int type) const { return values_.contains(type); }
  // These give empty or 0 for one that is absent.
  [[nodiscard]] std::string bytes(int type) const { return has(type) ? values_.at(type) : ""; }
  [[nodiscard]] std::string text(int type) const;
  [[nodiscard]] uint32_t number(int type) const { return read_as<uint32_t>(bytes(type)); }

 private:
  std::map<int, std::string> values_;
};

std::string attribute(int type, std::string_view value);

// The payloads of the answer's messages.
Result<std::vector<std::string>> ask(int type, bool dump, const std::string& payload);

template <typename Header>
struct Message {
  explicit Message(std::string_view payload)
      : header(read_as<Header>(payload)),
        attributes(payload.substr(std::min(sizeof header, payload.size()))) {}
  Header header;
  Attributes attributes;
};

template <typename Header>
Result<std::vector<Message<Header>>> dump(int type) {
  const auto payloads = ask(type, true, bytes_of(Header{}));
  if (!payloads) return payloads.error();
  return std::vector<Message<Header>>(payloads->begin(), payloads->end());
}

}  // namespace allclear::netlink
