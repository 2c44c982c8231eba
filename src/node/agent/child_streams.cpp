#include "node/agent/child_streams.h"

#include <sys/socket.h>

#include <csignal>
#include <cstring>

#include "base/lists.h"
#include "model/control.h"

namespace allclear {
namespace {

using Numbers = std::array<int, kStreams>;

// One byte of data, with room for the descriptors.
struct Envelope {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Numbers))> space{};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = space.data(), .msg_controllen = space.size()};
};

}  // namespace

Command make_command(const SpawnRequest& request, Environment environment, const StreamEnds& ends) {
  Command command{.arguments = request.arguments,
                  .directory = request.directory,
                  .streams = {ends[0].get(), ends[1].get(), ends[2].get()},
                  .own_session = true,
                  .parent_death_signal = request.is_rank ? SIGTERM : SIGKILL};
  apply_changes(request.changes, environment);
  if (request.task) {
    command.program = kThisProgram;
    command.arguments = {"allclear", "internal"};
    append(command.arguments, request.arguments);
    command.inherited = ends[static_cast<size_t>(Stream::control)].get();
    environment[kControlVariable] = std::to_string(command.inherited);
  }
  command.environment = std::move(environment);
  return command;
}

Status send_streams(int socket, const StreamEnds& ends) {
  const Numbers numbers = {ends[0].get(), ends[1].get(), ends[2].get(), ends[3].get()};
  Envelope envelope;
  cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  *header = {.cmsg_len = CMSG_LEN(sizeof numbers), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), numbers.data(), sizeof numbers);
  if (sendmsg(socket, &envelope.message, 0) != 1) return system_error("passing the streams");
  return Done{};
}

Result<StreamEnds> receive_streams(int socket) {
  Envelope envelope;
  Numbers numbers{};
  const bool received = recvmsg(socket, &envelope.message, MSG_CMSG_CLOEXEC) == 1;
  const cmsghdr* header = received ? CMSG_FIRSTHDR(&envelope.message) : nullptr;
  if (header == nullptr || header->cmsg_len != CMSG_LEN(sizeof numbers))
    return Error{"the agent doesn't expect it"};
  std::memcpy(numbers.data(), CMSG_DATA(header), sizeof numbers);
  return StreamEnds{Descriptor(numbers[0]), Descriptor(numbers[1]), Descriptor(numbers[2]),
                    Descriptor(numbers[3])};
}

}  // namespace allclear
