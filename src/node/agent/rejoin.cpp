#include "node/agent/rejoin.h"

#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "model/protocol.h"
#include "node/agent/agent_socket.h"

namespace allclear {
namespace {

void copy_until_closed(int from, int to) {
  std::string bytes;
  while (read_some(from, bytes) != ReadOutcome::closed && write_all(to, bytes)) bytes.clear();
}

}  // namespace

int rejoin_agent(const std::string& socket_name) {
  const auto agent = AgentSocket::connect_to(socket_name, kRejoinTicket);
  if (!agent) return write_all(STDOUT_FILENO, frame_header({.kind = FrameKind::farewell})) ? 0 : 1;
  const int socket = agent->get();
  // The agent speaks first, so that it reads no frame together with the ticket.
  wait_readable(socket, Deadline::never());
  std::thread([socket] {
    copy_until_closed(STDIN_FILENO, socket);
    shutdown(socket, SHUT_WR);
  }).detach();
  copy_until_closed(socket, STDOUT_FILENO);
  // If it is stdout that has closed, the agent must still get the controller's farewell.
  for (std::string dropped; read_some(socket, dropped) != ReadOutcome::closed;) dropped.clear();
  _exit(0);  // The thread may be blocked on stdin.
}

}  // namespace allclear
