#include "node/agent/agent_socket.h"

#include <unistd.h>

#include "base/local_socket.h"
#include "base/random.h"

namespace allclear {
namespace {

constexpr size_t kLongestTicket = 1024;

}  // namespace

Result<AgentSocket> AgentSocket::open() {
  const std::string name = "allclear-" + random_hex(8);
  auto listener = listen_locally(name);
  if (!listener) return listener.error();
  set_nonblocking(listener->get());
  return AgentSocket(name, std::move(*listener));
}

Result<Descriptor> AgentSocket::connect_to(const std::string& name, const std::string& ticket) {
  auto socket = connect_locally(name);
  if (!socket) return socket;
  if (!is_peer(*socket, geteuid())) return Error{"the agent's socket belongs to another user"};
  if (const Status said = write_all(socket->get(), ticket + "\n"); !said) return said.error();
  return socket;
}

void AgentSocket::accept_caller() {
  Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (socket && is_peer(socket, geteuid())) callers_.push_back({std::move(socket), ""});
}

void AgentSocket::watch(PollSet& set, const Admit& admit) {
  callers_.remove_if([](const Caller& caller) { return !caller.socket; });
  set.on_readable(listener_.get(), [this] { accept_caller(); });
  for (Caller& caller : callers_) {
    set.on_readable(caller.socket.get(), [&caller, admit] {
      const bool closed = read_some(caller.socket.get(), caller.said) == ReadOutcome::closed;
      if (const auto ticket = take_line(caller.said)) admit(*ticket, std::move(caller.socket));
      if (closed || caller.said.size() > kLongestTicket) caller.socket.close();
    });
  }
}

}  // namespace allclear
