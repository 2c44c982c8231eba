#pragma once

#include <map>

#include "model/inspection.h"

namespace allclear {

// By inode. `bytes` counts from the start of the connection.
using SocketCounters = std::map<uint64_t, SocketLook>;

// The established TCP connections of our own network namespace.
SocketCounters read_socket_counters();

// A process's connections, with what they carried between the two readings. Of many, those that tell most.
std::vector<SocketLook> sockets_of(pid_t pid, const SocketCounters& before, const SocketCounters& later);

}  // namespace allclear
