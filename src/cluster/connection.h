#pragma once

#include <map>
#include <memory>

#include "base/descriptor.h"
#include "base/poll_set.h"
#include "base/process.h"
#include "cluster/access/access.h"
#include "cluster/bootstrap.h"
#include "cluster/login.h"
#include "cluster/remote_process.h"
#include "model/frame_link.h"
#include "model/snapshot.h"

namespace allclear {

// The way to one node's agent: one login or, for a job, as many as it takes. It never blocks.
class Connection {
 public:
  Connection(Host host, Timeouts timeouts);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // Without `agents`, the agent is a child of this process.
  void start(const Agents* agents, const Setup& setup);
  // If sshd has turned the login away as one too many, makes this as if it had never started.
  bool prepare_retry();
  // Asks the agent to end all that it started, and to exit.
  void hang_up();
  // From now on, the node is lost only after the job's own, longer silence. A login that drops is made again,
  // and nothing is lost; but Slurm's steps and local agents end with their command.
  void begin_job();

  void watch(PollSet& set);
  // Deadlines, heartbeats and sending. Called before and after each wait.
  void tend();
  // Tells the agent to expect nothing for now. Any later frame ends that, so nothing may be tended meanwhile.
  void hold();

  [[nodiscard]] const Host& host() const { return host_; }
  [[nodiscard]] bool is_local() const { return agents_ == nullptr; }
  [[nodiscard]] bool is_ready() const { return hello_ && state_ == State::open; }
  // No more will come from the agent. If that was not asked for, failure() says why, once it is closed.
  [[nodiscard]] bool is_over() const { return state_ > State::open; }
  [[nodiscard]] bool is_closed() const { return state_ == State::closed; }
  [[nodiscard]] const std::optional<Hello>& hello() const { return hello_; }
  [[nodiscard]] std::optional<Containment> containment() const {
    return login_ ? login_->containment() : std::nullopt;
  }
  // 0 unless it is ready.
  [[nodiscard]] double silent_seconds() const { return is_ready() ? login_->silent_seconds() : 0; }
  [[nodiscard]] const std::optional<NodeFailure>& failure() const { return failure_; }
  // Gives up on a node whose agent works but whose tasks don't.
  void abandon(Stage stage, const std::string& what);

  // Signals all processes that the agent has started. survivors() is then unknown until it has counted them.
  void sweep(int signal);
  [[nodiscard]] std::optional<int> survivors() const { return survivors_; }
  // The names of those among them that have left the process group that they were started in, as daemons do.
  [[nodiscard]] const Strings& strays() const { return strays_; }

  void send(const Frame& frame);
  uint32_t enrol(RemoteProcess* process);
  void withdraw(uint32_t channel) { processes_.erase(channel); }

 private:
  enum class State { unstarted, open, closing, closed };

  void read_frames();
  Status handle(const Frame& frame);
  void keep_in_touch();
  void log_in_again();
  void fail(NodeFailure failure, double seconds);
  void begin_closing(double seconds);
  void finish_closing();

  Host host_;
  Timeouts timeouts_;
  const Agents* agents_ = nullptr;
  State state_ = State::unstarted;
  std::optional<Hello> hello_;
  std::optional<NodeFailure> failure_;
  std::optional<int> survivors_;
  Strings strays_;

  int attempts_ = 0;
  std::unique_ptr<Login> login_;
  FrameLink link_;
  Deadline heartbeat_ = Deadline::never();

  bool outlives_logins_ = false;
  std::unique_ptr<Login> next_login_;  // It replaces the current one once the agent answers through it.
  std::string next_inbox_;
  Deadline next_attempt_ = Deadline::in(0);
  double seconds_between_attempts_ = 0;

  std::map<uint32_t, RemoteProcess*> processes_;
  uint32_t last_channel_ = 0;
};

using Process = std::unique_ptr<RemoteProcess>;

// Starts `allclear internal NAME` there.
Process start_task(Connection& connection, const char* name, const std::vector<Variable>& changes = {});

}  // namespace allclear
