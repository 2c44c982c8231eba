#include "base/socket_address.h"

#include <netinet/in.h>

#include <cstring>

#include "base/bytes.h"

namespace allclear {
namespace {

std::optional<SocketAddress> ask(int (*call)(int, sockaddr*, socklen_t*), int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  return call(socket, address, &size) == 0 ? SocketAddress::from(address) : std::nullopt;
}

}  // namespace

SocketAddress::SocketAddress(const IpAddress& ip, int port, unsigned interface)
    : ip_(ip), port_(port), scope_(ip.needs_scope() ? interface : 0) {
  const uint16_t wire_port = htons(static_cast<uint16_t>(port));
  if (ip.is_v6()) {
    sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_port = wire_port, .sin6_scope_id = scope_};
    std::memcpy(&address.sin6_addr, ip.bytes().data(), sizeof address.sin6_addr);
    std::memcpy(&storage_, &address, sizeof address);
  } else {
    sockaddr_in address{.sin_family = AF_INET, .sin_port = wire_port};
    std::memcpy(&address.sin_addr, ip.bytes().data(), sizeof address.sin_addr);
    std::memcpy(&storage_, &address, sizeof address);
  }
}

std::optional<SocketAddress> SocketAddress::from(const sockaddr* address) {
  if (address->sa_family == AF_INET) {
    sockaddr_in v4{};
    std::memcpy(&v4, address, sizeof v4);
    return SocketAddress(IpAddress::from_bytes(to_raw(v4.sin_addr)), ntohs(v4.sin_port));
  }
  if (address->sa_family != AF_INET6) return std::nullopt;
  sockaddr_in6 v6{};
  std::memcpy(&v6, address, sizeof v6);
  return SocketAddress(IpAddress::from_bytes(to_raw(v6.sin6_addr)), ntohs(v6.sin6_port), v6.sin6_scope_id);
}

std::optional<SocketAddress> SocketAddress::local_end(int socket) { return ask(getsockname, socket); }
std::optional<SocketAddress> SocketAddress::remote_end(int socket) { return ask(getpeername, socket); }

socklen_t SocketAddress::size() const { return ip_.is_v6() ? sizeof(sockaddr_in6) : sizeof(sockaddr_in); }

}  // namespace allclear
