#pragma once

#include <sys/types.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>

namespace allclear {

using Address = uint64_t;

// Another process's memory, for reading only. That process runs on, so two reads may not fit together,
// and no pointer or length in it can be trusted.
class ProcessMemory {
 public:
  // Fills the start of the buffer, and returns how much of it.
  using Source = std::function<size_t(Address, std::span<char>)>;
  static constexpr size_t kMaxReadBytes = size_t{16} << 20;

  explicit ProcessMemory(Source source) : source_(std::move(source)) {}
  static ProcessMemory of(pid_t pid);

  // Fewer where the mapping ends.
  [[nodiscard]] std::string bytes(Address address, size_t count) const;
  // Up to its terminating zero, and at most that long.
  [[nodiscard]] std::string c_string(Address address, size_t most) const;

  template <typename T>
  [[nodiscard]] std::optional<T> read(Address address) const {
    T value{};
    const size_t count = source_(address, {reinterpret_cast<char*>(&value), sizeof value});
    return count == sizeof value ? std::optional(value) : std::nullopt;
  }
  // 0 if it can't be read.
  [[nodiscard]] Address pointer(Address address) const { return read<Address>(address).value_or(0); }

 private:
  Source source_;
};

// A field of a structure that has been copied. 0 if it lies outside the copy.
template <typename T>
T field_at(std::string_view bytes, size_t offset) {
  T value{};
  if (offset <= bytes.size() && sizeof value <= bytes.size() - offset)
    std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

}  // namespace allclear
