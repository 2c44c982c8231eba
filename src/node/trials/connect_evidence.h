#pragma once

#include "model/tasks.h"

namespace allclear {

// Tells who stopped a connection, without the root that reading a packet filter takes. Made before
// connecting.
class ConnectWatch {
 public:
  explicit ConnectWatch(int socket);
  [[nodiscard]] FailedConnect explain(const StreamRequest& request) const;

 private:
  int socket_;
  int64_t refused_before_;
};

// Whether a connection to this port is waiting for the last step of its handshake.
bool is_half_open(int port);

}  // namespace allclear
