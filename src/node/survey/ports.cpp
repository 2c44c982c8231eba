#include "node/survey/ports.h"

#include <cerrno>

#include "base/descriptor.h"
#include "base/lists.h"
#include "base/random.h"
#include "base/socket_address.h"

namespace allclear {
namespace {

// Below Linux's ephemeral range, so that no outgoing connection takes it before the job does.
constexpr int kFirstPort = 20000;
constexpr int kPorts = 8000;

// As a server would try it, so that connections that have just closed don't count.
bool is_taken(int port) {
  const SocketAddress anywhere(IpAddress::any(false), port);
  const Descriptor trial(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(trial.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  return bind(trial.get(), anywhere.get(), anywhere.size()) != 0 && errno == EADDRINUSE;
}

}  // namespace

std::vector<TakenPort> find_taken_ports(const std::vector<TakenPort>& ports) {
  return filtered(ports, [](const TakenPort& each) { return is_taken(each.port); });
}

int find_free_port() {
  for (int attempt = 0; attempt < 100; ++attempt) {
    const int port = kFirstPort + static_cast<int>(*parse_integer(random_hex(4), 16) % kPorts);
    if (!is_taken(port)) return port;
  }
  return 0;
}

}  // namespace allclear
