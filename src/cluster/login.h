#pragma once

#include "base/descriptor.h"
#include "base/poll_set.h"
#include "base/process.h"
#include "cluster/bootstrap.h"
#include "cluster/output_tail.h"
#include "model/snapshot.h"

namespace allclear {

// One ssh, srun or other command that leads to an agent, from its start until it is reaped. It never blocks.
class Login {
 public:
  // Without a bootstrap, the command is the agent itself.
  Login(Command command, std::optional<Bootstrap> bootstrap, double connect_seconds);
  Login(const Login&) = delete;
  Login& operator=(const Login&) = delete;
  ~Login();

  // What arrives goes to `inbox`. Once is_ready(), all that is there is the agent's.
  void watch(PollSet& set, std::string& inbox, bool has_more_to_send);
  // Deadlines, sending and reaping. Called before and after each wait.
  void tend();
  void flush(WriteQueue& frames);

  [[nodiscard]] bool is_local() const { return !bootstrap_; }
  [[nodiscard]] bool is_ready() const {
    return !bootstrap_ || bootstrap_->state() == Bootstrap::State::ready;
  }
  // The agent has answered, so the time for logging in no longer counts.
  void mark_answered() { deadline_ = Deadline::never(); }
  [[nodiscard]] Stage stage() const;
  [[nodiscard]] double silent_seconds() const;
  [[nodiscard]] std::optional<Containment> containment() const;
  // Why nothing more will come, if that was not asked for.
  [[nodiscard]] const std::optional<NodeFailure>& failure() const { return failure_; }

  // Starts a shell that sends a farewell if this process is killed. Without one, the agent of a job takes the
  // end of its login for a fault of the network.
  void guard_against_our_death();

  // Sends `last_frames` and closes the command's stdin. It is killed unless it ends within `seconds`.
  void close(double seconds, WriteQueue last_frames = {});
  // After close(): lets the command run on, to deliver the last frames when a silent node answers again.
  void leave_running() { child_ = 0; }
  [[nodiscard]] bool is_closed() const { return closing_ && child_ == 0; }
  // These two are complete once it is closed.
  [[nodiscard]] const std::optional<int>& status() const { return status_; }
  [[nodiscard]] Strings complaints() const { return complaints_.lines(); }

 private:
  Status start(Command command);
  void read_output(std::string& inbox);
  void read_errors();
  void dismiss_guard();
  void finish_closing();

  std::optional<Bootstrap> bootstrap_;
  double connect_seconds_;
  Deadline deadline_;
  double heard_at_ = now();
  std::optional<NodeFailure> failure_;
  std::optional<int> status_;
  bool closing_ = false;

  pid_t child_ = 0;
  Descriptor input_;
  Descriptor output_;
  Descriptor errors_;
  WriteQueue outbox_;
  OutputTail complaints_;
  pid_t guard_ = 0;
  Descriptor guard_lifeline_;
};

}  // namespace allclear
