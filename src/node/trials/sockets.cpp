#include "node/trials/sockets.h"

#include <netinet/in.h>

#include <cerrno>

namespace allclear {

Descriptor open_socket(int family, int type) {
  return Descriptor(socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

Descriptor open_socket_at(const SocketAddress& address, int type) {
  Descriptor opened = open_socket(address.family(), type);
  if (!opened) return opened;
  if (address.ip().is_v6()) set_option(opened.get(), IPPROTO_IPV6, IPV6_V6ONLY, 1);
  if (bind(opened.get(), address.get(), address.size()) != 0) opened.close();
  return opened;
}

void set_option(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

int port_of(const Descriptor& socket) {
  const auto address = SocketAddress::local_end(socket.get());
  return address ? address->port() : 0;
}

int pending_error(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

int connect_within(int socket, const SocketAddress& peer, double seconds) {
  if (connect(socket, peer.get(), peer.size()) != 0 && errno != EINPROGRESS) return errno;
  return wait_writable(socket, Deadline::in(seconds)) ? pending_error(socket) : ETIMEDOUT;
}

}  // namespace allclear
