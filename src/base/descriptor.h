#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/deadline.h"
#include "base/result.h"

namespace allclear {

// Owns a file descriptor. All of ours are close-on-exec.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    close();
    fd_ = std::exchange(other.fd_, -1);
    return *this;
  }
  ~Descriptor() { close(); }

  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] int get() const { return fd_; }
  void close();

 private:
  int fd_ = -1;
};

// Two joined descriptors. Ours doesn't block; theirs, for a child, does.
struct Ends {
  Descriptor ours;
  Descriptor theirs;
};
Result<Ends> pipe_from_child();
Result<Ends> pipe_to_child();
Result<Ends> socket_to_child();

void set_nonblocking(int fd);
// False if the deadline passes first. A descriptor whose other end has closed counts as ready.
bool wait_readable(int fd, Deadline deadline);
bool wait_writable(int fd, Deadline deadline);

enum class ReadOutcome { data, nothing_yet, closed };
// Appends what one read() gives.
ReadOutcome read_some(int fd, std::string& buffer, size_t most = size_t{256} * 1024);
// All that arrives until the other end closes, or until the deadline.
std::string read_until_closed(int fd, Deadline deadline);

// Blocks until all is written.
Status write_all(int fd, std::string_view data);
// Removes and returns the first whole line, without its newline.
std::optional<std::string> take_line(std::string& buffer);

// Bytes that wait for a non-blocking descriptor.
class WriteQueue {
 public:
  void push(std::string_view data) { bytes_ += data; }
  [[nodiscard]] size_t size() const { return bytes_.size() - written_; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  // Writes what fits now. On an error the queue is emptied.
  Status flush(int fd);

 private:
  std::string bytes_;
  size_t written_ = 0;
};

}  // namespace allclear
