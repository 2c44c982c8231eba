#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace allclear {

class IpAddress {
 public:
  static std::optional<IpAddress> parse(std::string_view text);
  // From 4 or 16 bytes in network order. An IPv4 address mapped into IPv6 comes out as IPv4.
  static IpAddress from_bytes(std::string_view bytes);
  static IpAddress any(bool v6) { return from_bytes(std::string(v6 ? 16 : 4, '\0')); }

  static IpAddress loopback() { return *parse("127.0.0.1"); }

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string_view bytes() const;
  [[nodiscard]] bool is_v6() const { return v6_; }
  [[nodiscard]] bool is_loopback() const;
  // 169.254.0.0/16 or fe80::/10.
  [[nodiscard]] bool is_link_local() const;
  // Means something only together with an interface.
  [[nodiscard]] bool needs_scope() const { return v6_ && is_link_local(); }
  // False for multicast, broadcast, the unspecified address and the metadata services of clouds.
  [[nodiscard]] bool may_be_contacted() const;
  // With all bits after the first `prefix` cleared.
  [[nodiscard]] IpAddress masked(int prefix) const;

  auto operator<=>(const IpAddress&) const = default;

 private:
  bool v6_ = false;
  std::array<uint8_t, 16> bytes_{};
};

// An address with its prefix length: 192.168.100.1/24, or as a subnet 192.168.100.0/24.
struct Cidr {
  IpAddress ip;
  int prefix = 0;

  static std::optional<Cidr> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] Cidr subnet() const { return {ip.masked(prefix), prefix}; }
  [[nodiscard]] bool covers(const IpAddress& other) const {
    return other.masked(prefix) == ip.masked(prefix);
  }

  auto operator<=>(const Cidr&) const = default;
};

}  // namespace allclear
