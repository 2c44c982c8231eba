#pragma once

#include <deque>
#include <functional>

#include "base/poll_set.h"
#include "node/agent/child_streams.h"

namespace allclear {

// One process that the controller asked for, and the relay of its streams.
class Channel {
 public:
  using Send = std::function<void(const Frame&)>;
  Channel(uint32_t id, SpawnRequest request, Send send);
  Channel(const Channel&) = delete;

  void start(const Environment& job_environment);
  // Instead of start(): a launcher has started a process for this channel's ticket, and `socket` leads to it.
  // It answers with two lines: the pid of its child, and later that one's exit status.
  void attach(Descriptor socket);
  [[nodiscard]] bool awaits(const std::string& ticket) const;

  // With `may_spool`, a rank's output is read and kept even if the controller has given no credit for it.
  void watch(PollSet& set, bool may_spool);
  [[nodiscard]] size_t spooled_bytes() const;
  void handle(const Frame& frame);
  // To its process group. An attached process is also killed when the channel goes.
  void send_signal(int signal);
  [[nodiscard]] pid_t pid() const { return pid_; }
  // Its process group, or 0 if that is known to be empty.
  [[nodiscard]] pid_t group() const { return group_; }
  void exited(int status);

  // Tells the controller when what is left of a rank has changed. To be called in every turn of the loop.
  void report_remains();
  // When that is due again. A filter may get its input only after the first look.
  [[nodiscard]] Deadline next_look() const;
  // The rank, or anything of its process group.
  [[nodiscard]] bool is_running_rank() const { return request_.is_rank && group_ != 0; }
  // Once the controller has gone: asks a rank to end unless it has been asked, and lets its output flow.
  void terminate_rank();

 private:
  struct Pipe {
    Descriptor fd;
    WriteQueue inbound;
    bool close_when_written = false;
    int64_t credit = kWindowBytes;
    std::deque<std::string> spool;  // Read, and not yet sent.
    size_t spooled_bytes = 0;
    bool close_when_sent = false;
  };

  Result<StreamEnds> open_streams();
  void fail(const Error& error);
  void write_inbound(Stream stream);
  // Returns how many bytes it has read.
  size_t read_outbound(Stream stream, size_t most);
  void send_spool(Stream stream, bool needs_credit);
  void read_attached();
  Pipe& pipe(Stream stream) { return pipes_[static_cast<size_t>(stream)]; }

  uint32_t id_;
  SpawnRequest request_;
  Send send_;
  std::array<Pipe, kStreams> pipes_;
  bool started_ = false;
  pid_t pid_ = 0;    // While it has not been reaped, so that the number is still its own.
  pid_t group_ = 0;  // While it has members; for any but a rank, only until the exit.
  bool has_exited_ = false;
  bool signalled_ = false;
  std::string input_pipe_;  // Its stdin, as /proc names it.
  Remains remains_ = Remains::processes;
  Deadline next_look_ = Deadline::in(0);
  Descriptor attached_;
  WriteQueue to_attached_;
  std::string from_attached_;
};

}  // namespace allclear
