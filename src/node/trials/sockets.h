#pragma once

#include "base/descriptor.h"
#include "base/socket_address.h"

// What the trials do alike with their sockets, none of which blocks.
namespace allclear {

// `type` is SOCK_STREAM or SOCK_DGRAM. Both are closed, with errno set, if they fail.
Descriptor open_socket(int family, int type);
Descriptor open_socket_at(const SocketAddress& address, int type);

// A kernel that lacks the option is left as it is.
void set_option(int socket, int level, int name, int value);
// The one that it is bound to, or 0.
int port_of(const Descriptor& socket);

// How its attempt to connect has ended: an errno, or 0.
int pending_error(int socket);
// The same for a new attempt; ETIMEDOUT if nothing answers in time.
int connect_within(int socket, const SocketAddress& peer, double seconds);

}  // namespace allclear
