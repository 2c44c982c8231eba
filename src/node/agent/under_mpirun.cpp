#include "node/agent/under_mpirun.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/poll_set.h"
#include "base/signals.h"
#include "model/control.h"
#include "model/tasks.h"
#include "node/agent/agent_socket.h"
#include "node/agent/child_streams.h"

namespace allclear {
namespace {

struct Attachment {
  Descriptor agent;
  std::string from_agent;
  StreamEnds streams;
  SpawnRequest request;
};

Result<Attachment> attach(const std::string& socket_name, const std::string& ticket) {
  auto agent = AgentSocket::connect_to(socket_name, ticket);
  if (!agent) return agent.error();
  auto streams = receive_streams(agent->get());
  if (!streams) return streams.error().within(ticket);
  Attachment attachment{.agent = std::move(*agent), .streams = std::move(*streams)};
  while (!contains(attachment.from_agent, "\n")) {
    if (read_some(attachment.agent.get(), attachment.from_agent) == ReadOutcome::closed)
      return Error{"the agent has gone"};
  }
  auto request = decode<SpawnRequest>(take_line(attachment.from_agent).value_or(""));
  if (!request) return request.error();
  attachment.request = std::move(*request);
  return attachment;
}

// The agent signals the child itself. The launcher's signals are passed on, but not to the rank of a job.
int watch_child(pid_t child, Attachment& attachment, SignalQueue& signals) {
  int wait_status = 0;
  while (waitpid(child, &wait_status, WNOHANG) == 0) {
    PollSet set;
    set.on_readable(signals.fd(), [&] {
      for (const int signal : signals.take()) {
        if (signal != SIGCHLD && !attachment.request.is_rank) kill(-child, signal);
      }
    });
    set.on_readable(attachment.agent.get(), [&] {
      if (read_some(attachment.agent.get(), attachment.from_agent) != ReadOutcome::closed) return;
      attachment.agent.close();
      kill(-child, SIGKILL);
    });
    set.wait(Deadline::never());
  }
  return status_of(wait_status);
}

int run_child(Attachment& attachment) {
  SignalQueue signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP});
  const auto child = spawn(make_command(attachment.request, current_environment(), attachment.streams));
  if (!child) (void)write_all(attachment.streams[2].get(), "allclear: " + child.error().message + "\n");
  attachment.streams = {};
  (void)write_all(attachment.agent.get(), fmt::format("{}\n", child.value_or(getpid())));
  const int status = child ? watch_child(*child, attachment, signals) : kCouldNotStart;
  (void)write_all(attachment.agent.get(), fmt::format("{}\n", status));
  // The agent closes the socket when the launcher may know.
  if (attachment.agent) wait_readable(attachment.agent.get(), Deadline::never());
  return shell_status(status);
}

}  // namespace

Result<int> run_as_remote_shell(const Strings& arguments) {
  if (arguments.size() < 4) return Error{"this command is for allclear's own use"};
  const std::string command = join(Strings(arguments.begin() + 3, arguments.end()), " ");
  // Open MPI asks this to choose its syntax. Whatever the user's shell is, we run the command in sh.
  if (command == "echo $SHELL") return write_all(STDOUT_FILENO, "/bin/bash\n") ? 0 : 1;

  auto attachment = attach(arguments[0], shell_ticket(arguments[1], arguments[2]));
  if (!attachment) return attachment.error();
  Control control(std::move(attachment->streams[static_cast<size_t>(Stream::control)]));
  if (const Status sent = control.send(LaunchLine{.command = command}); !sent) return sent.error();
  const auto answer = control.receive<LaunchLine>();
  if (!answer) return answer.error();
  return answer->status;
}

Result<int> run_as_mpi_rank(const Strings& arguments) {
  const std::string open_mpi_rank = get_variable("OMPI_COMM_WORLD_RANK");
  const auto rank = parse_integer(open_mpi_rank.empty() ? get_variable("PMI_RANK") : open_mpi_rank);
  if (arguments.size() != 2 || !rank) return Error{"the launcher gave this process no rank"};
  auto attachment = attach(arguments[0], rank_ticket(arguments[1], static_cast<size_t>(*rank)));
  if (!attachment) return attachment.error();

  if (!attachment->request.is_rank) return run_child(*attachment);

  // Launchers kill a whole process group without grace, so the rank's parent must be outside this one.
  const pid_t parent_of_rank = fork();
  if (parent_of_rank < 0) return system_error("starting the rank");
  if (parent_of_rank == 0) {
    setsid();
    return run_child(*attachment);
  }
  attachment->agent.close();
  attachment->streams = {};
  return shell_status(wait_for_exit(parent_of_rank));
}

}  // namespace allclear
