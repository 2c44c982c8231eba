#pragma once

#include "base/descriptor.h"
#include "model/codec.h"

namespace allclear {

// Holds the number of a task's control stream. No fixed number would do: MPICH's ranks inherit a socket too.
inline constexpr const char* kControlVariable = "ALLCLEAR_CONTROL_FD";

// A task's end of its control stream. Calls block.
class Control {
 public:
  explicit Control(Descriptor socket) : socket_(std::move(socket)) {}
  // The one that the agent gave this process.
  static Result<Control> inherited();

  // For waiting on.
  [[nodiscard]] int fd() const { return socket_.get(); }

  template <typename T>
  Status send(const T& message) {
    return write_all(socket_.get(), encode(message) + "\n");
  }

  template <typename T>
  Result<T> receive() {
    const auto line = receive_line();
    if (!line) return line.error();
    return decode<T>(*line);
  }

 private:
  Result<std::string> receive_line();

  Descriptor socket_;
  std::string received_;
};

}  // namespace allclear
