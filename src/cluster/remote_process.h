#pragma once

#include <functional>

#include "cluster/output_tail.h"
#include "model/protocol.h"

namespace allclear {

class Connection;

// A process on a node. Dropping this kills it. Nothing happens unless the Cluster is waiting.
class RemoteProcess {
 public:
  RemoteProcess(Connection& connection, const SpawnRequest& request);
  RemoteProcess(const RemoteProcess&) = delete;
  RemoteProcess& operator=(const RemoteProcess&) = delete;
  ~RemoteProcess();

  // If set, it gets stdout and stderr in place of output(), and must acknowledge() what it has dealt with.
  // Until then the process is held up, once a window's worth is under way.
  std::function<void(Stream, std::string_view)> on_output;
  void acknowledge(Stream stream, size_t bytes);
  OutputTail& output() { return output_; }

  void write_input(std::string_view bytes);
  void close_input();
  [[nodiscard]] bool wants_input() const { return input_open_ && input_under_way_ < kWindowBytes; }
  void signal(int number);

  // The control stream of a task.
  template <typename T>
  void send(const T& message) {
    write(Stream::control, encode(message) + "\n");
  }
  [[nodiscard]] bool has_message() const { return !messages_.empty(); }
  // Without a message, the error says what became of the task.
  template <typename T>
  Result<T> receive() {
    const auto line = take_message();
    return line ? decode<T>(*line) : line.error();
  }

  // 0 until it has started.
  [[nodiscard]] int pid() const { return pid_; }
  [[nodiscard]] const std::optional<int>& status() const { return status_; }
  // Its children may hold stdout and stderr open after it has exited.
  [[nodiscard]] bool output_closed() const { return closed_outputs_ == 2; }
  // Of a rank that has exited.
  [[nodiscard]] Remains remains() const { return remains_; }
  [[nodiscard]] bool is_lost() const;
  // It has exited, or its node is gone.
  [[nodiscard]] bool ended() const;
  // receive() would say something final.
  [[nodiscard]] bool answered() const { return has_message() || ended(); }
  [[nodiscard]] std::string describe_end() const;

  // For the Connection. False if the frame breaks the protocol.
  bool handle(const Frame& frame);

 private:
  void write(Stream stream, std::string_view bytes);
  Result<std::string> take_message();

  Connection& connection_;
  uint32_t channel_;
  OutputTail output_;
  std::string partial_message_;
  std::deque<std::string> messages_;
  int pid_ = 0;
  int closed_outputs_ = 0;
  std::optional<int> status_;
  Remains remains_ = Remains::processes;
  bool input_open_ = true;
  int64_t input_under_way_ = 0;
};

}  // namespace allclear
