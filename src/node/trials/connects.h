#pragma once

#include "base/descriptor.h"
#include "base/poll_set.h"
#include "model/tasks.h"

// Connections that carry nothing, and only show that a pair of addresses can talk.
namespace allclear {

// Takes connections on all addresses of the node, and closes each at once without reading it.
class Acceptor {
 public:
  // Until this is called, it has no port. A family that the node lacks gets port 0.
  Listening open();
  void watch(PollSet& set) const;

 private:
  std::array<Descriptor, 2> listeners_;
};

// The places of those that didn't come about. The peers connect at the same time, so `acceptor` is served
// too.
std::vector<size_t> try_connects(const std::vector<OutgoingConnect>& connects, const Acceptor& acceptor);

}  // namespace allclear
