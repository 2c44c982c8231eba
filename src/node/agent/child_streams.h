#pragma once

#include <array>

#include "base/descriptor.h"
#include "base/process.h"
#include "model/protocol.h"

namespace allclear {

// By Stream.
using StreamEnds = std::array<Descriptor, kStreams>;

// The command for a request, on the child's ends of its streams.
Command make_command(const SpawnRequest& request, Environment environment, const StreamEnds& ends);

// Hands the child's ends over a Unix socket, to a process that a launcher started in our place.
Status send_streams(int socket, const StreamEnds& ends);
Result<StreamEnds> receive_streams(int socket);

}  // namespace allclear
