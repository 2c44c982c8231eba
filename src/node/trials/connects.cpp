#include "node/trials/connects.h"

#include <netinet/in.h>

#include <cerrno>
#include <map>

#include "base/socket_address.h"
#include "node/trials/sockets.h"

namespace allclear {
namespace {

constexpr double kHandshakeSeconds = 1.3;  // A lost SYN is sent again after a second.
constexpr size_t kMaxOpenSockets = 512;
constexpr int kBacklog = 4096;

Descriptor tcp_socket_at(const IpAddress& ip) { return open_socket_at({ip, 0}, SOCK_STREAM); }

// Closed if it failed at once.
Descriptor start_connect(const OutgoingConnect& wanted) {
  if (!wanted.address.may_be_contacted()) return {};
  Descriptor made = tcp_socket_at(wanted.source);
  const SocketAddress peer(wanted.address, wanted.port);
  if (connect(made.get(), peer.get(), peer.size()) != 0 && errno != EINPROGRESS) made.close();
  return made;
}

// Takes those that connect out of `pending`.
void await_handshakes(std::map<size_t, Descriptor>& pending, const Acceptor& acceptor) {
  const Deadline end = Deadline::in(kHandshakeSeconds);
  for (bool waiting = true; waiting && !end.passed();) {
    PollSet set;
    acceptor.watch(set);
    std::vector<size_t> ready;
    waiting = false;
    for (const auto& entry : pending) {
      if (!entry.second) continue;
      waiting = true;
      set.on_writable(entry.second.get(), [&] { ready.push_back(entry.first); });
    }
    if (waiting) set.wait(end);
    for (const size_t place : ready) {
      if (pending_error(pending[place].get()) == 0) {
        pending.erase(place);
      } else {
        pending[place].close();
      }
    }
  }
}

}  // namespace

Listening Acceptor::open() {
  listeners_ = {tcp_socket_at(IpAddress::any(false)), tcp_socket_at(IpAddress::any(true))};
  for (Descriptor& listener : listeners_) {
    if (listen(listener.get(), kBacklog) != 0) listener.close();
  }
  return {.port = port_of(listeners_[0]), .port_v6 = port_of(listeners_[1])};
}

void Acceptor::watch(PollSet& set) const {
  for (const Descriptor& listener : listeners_) {
    if (!listener) continue;
    set.on_readable(listener.get(), [&] {
      for (int count = 0; count < kBacklog; ++count) {
        const Descriptor caller(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (!caller) return;
      }
    });
  }
}

std::vector<size_t> try_connects(const std::vector<OutgoingConnect>& connects, const Acceptor& acceptor) {
  std::vector<size_t> unconnected;
  for (size_t start = 0; start < connects.size(); start += kMaxOpenSockets) {
    std::map<size_t, Descriptor> pending;
    for (size_t place = start; place < std::min(connects.size(), start + kMaxOpenSockets); ++place)
      pending[place] = start_connect(connects[place]);
    await_handshakes(pending, acceptor);
    for (const auto& entry : pending) unconnected.push_back(entry.first);
  }
  return unconnected;
}

}  // namespace allclear
