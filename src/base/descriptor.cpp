#include "base/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace allclear {
namespace {

Ends make_ends(int ours, int theirs) {
  set_nonblocking(ours);
  return {Descriptor(ours), Descriptor(theirs)};
}

Result<Ends> make_pipe(size_t our_end) {
  std::array<int, 2> fds{};
  if (pipe2(fds.data(), O_CLOEXEC) != 0) return system_error("creating a pipe");
  return make_ends(fds[our_end], fds[1 - our_end]);
}

bool wait_for(int fd, short events, Deadline deadline) {
  pollfd entry{.fd = fd, .events = events};
  do {
    if (poll(&entry, 1, deadline.milliseconds_left()) > 0) return true;
  } while (!deadline.passed());
  return false;
}

bool should_retry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

void Descriptor::close() {
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

Result<Ends> pipe_from_child() { return make_pipe(0); }
Result<Ends> pipe_to_child() { return make_pipe(1); }

Result<Ends> socket_to_child() {
  std::array<int, 2> fds{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()) != 0) {
    return system_error("creating a socket pair");
  }
  return make_ends(fds[0], fds[1]);
}

void set_nonblocking(int fd) { fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK); }

bool wait_readable(int fd, Deadline deadline) { return wait_for(fd, POLLIN, deadline); }
bool wait_writable(int fd, Deadline deadline) { return wait_for(fd, POLLOUT, deadline); }

ReadOutcome read_some(int fd, std::string& buffer, size_t most) {
  std::array<char, size_t{256} * 1024> block;  // Left uninitialised: most reads are a few bytes.
  const ssize_t count = read(fd, block.data(), std::min(most, block.size()));
  if (count < 0 && should_retry()) return ReadOutcome::nothing_yet;
  if (count <= 0) return ReadOutcome::closed;
  buffer.append(block.data(), static_cast<size_t>(count));
  return ReadOutcome::data;
}

std::string read_until_closed(int fd, Deadline deadline) {
  std::string text;
  while (wait_readable(fd, deadline)) {
    if (read_some(fd, text) == ReadOutcome::closed || deadline.passed()) break;
  }
  return text;
}

Status write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = write(fd, data.data(), data.size());
    if (count >= 0) {
      data.remove_prefix(static_cast<size_t>(count));
    } else if (should_retry()) {
      wait_writable(fd, Deadline::never());
    } else {
      return system_error("writing");
    }
  }
  return Done{};
}

std::optional<std::string> take_line(std::string& buffer) {
  const size_t end = buffer.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = buffer.substr(0, end);
  buffer.erase(0, end + 1);
  return line;
}

Status WriteQueue::flush(int fd) {
  while (!empty()) {
    const ssize_t count = write(fd, bytes_.data() + written_, size());
    if (count < 0 && should_retry()) break;
    if (count < 0) {
      Error error = system_error("writing");
      *this = {};
      return error;
    }
    written_ += static_cast<size_t>(count);
  }
  // What is written is dropped only once it is half of the queue, so that few bytes are moved.
  if (written_ >= size()) bytes_.erase(0, std::exchange(written_, 0));
  return Done{};
}

}  // namespace allclear
