#pragma once

#include <poll.h>

#include <functional>
#include <vector>

#include "base/deadline.h"

namespace allclear {

// One turn of a poll loop: everybody registers what they wait for, and wait() calls those who are ready.
// An earlier handler may close a later one's descriptor, so handlers check it; they delete no other's owner.
class PollSet {
 public:
  void on_readable(int fd, std::function<void()> handler) { add(fd, POLLIN, std::move(handler)); }
  void on_writable(int fd, std::function<void()> handler) { add(fd, POLLOUT, std::move(handler)); }
  // Returns after one round of handlers, at the deadline, or on a signal.
  void wait(Deadline deadline);

 private:
  void add(int fd, short events, std::function<void()> handler);

  std::vector<pollfd> entries_;
  std::vector<std::function<void()>> handlers_;
};

}  // namespace allclear
