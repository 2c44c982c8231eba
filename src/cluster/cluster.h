#pragma once

#include <deque>

#include "base/lists.h"
#include "base/signals.h"
#include "cluster/connection.h"
#include "cluster/pause_watch.h"

namespace allclear {

struct ClusterOptions {
  Timeouts timeouts;
  std::vector<Variable> inherited;        // For a job: the rest of the user's environment.
  std::vector<Variable> exported;         // Besides the communication variables and search paths.
  Deadline deadline = Deadline::never();  // For everything.
  // Called often, with what is being waited for, or with "" when the cluster is left.
  std::function<void(const std::string&)> show_activity;
};

// The connections to all hosts, and the controller's one poll loop.
class Cluster {
 public:
  Cluster(const std::vector<Host>& hosts, ClusterOptions options);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  // Waits until the agents have cleaned up.
  ~Cluster();

  [[nodiscard]] size_t size() const { return connections_.size(); }
  Connection& node(NodeId node) { return *connections_.at(node); }
  // Takes a host out, so that later NodeIds move down by one.
  void remove(NodeId node);

  // Runs the loop until `done`. False if the deadline came first, or if stopped().
  bool wait(const std::function<bool()>& done, Deadline deadline);
  // For tidying up: waits even after an interruption, which it keeps. A further one ends the wait.
  void wait_despite_interruption(const std::function<bool()>& done, Deadline deadline);
  // Runs the loop for that long, unless it is stopped().
  void idle(double seconds);
  // Until each task has answered or ended. Null ones don't count.
  bool wait_for_answers(const std::vector<Process>& tasks, double seconds);
  // See Connection::begin_job.
  void begin_job();
  // Ends whatever still runs on the nodes, strays too.
  void sweep();

  void set_activity(std::string activity) { activity_ = std::move(activity); }
  // Clears the terminal's line until the next wait, so that something can be printed.
  void pause_showing_activity() const;
  // From now on, the terminal belongs to something else.
  void stop_showing_activity();
  // More to wait for, in every turn of the loop.
  std::function<void(PollSet&)> also_watch;

  // The last SIGINT, SIGTERM or SIGHUP, or 0.
  [[nodiscard]] int interruption() const { return interruption_; }
  int take_interruption() { return std::exchange(interruption_, 0); }
  // How long this process has been paused since the last call, other than by Ctrl-Z.
  double take_pause() { return std::exchange(unreported_pause_, 0); }
  // If a pause was so long that the agents must have given us up: why they have gone, in words.
  [[nodiscard]] std::optional<std::string> overslept() const;
  [[nodiscard]] const Timeouts& timeouts() const { return options_.timeouts; }
  [[nodiscard]] bool out_of_time() const { return options_.deadline.passed(); }
  [[nodiscard]] bool stopped() const { return interruption_ != 0 || out_of_time(); }

 private:
  void start_logins();
  void turn(Deadline deadline);
  void tend_all();
  void suspend();

  ClusterOptions options_;
  SignalQueue signals_;
  Setup setup_;
  std::optional<Result<Agents>> agents_;
  std::vector<std::unique_ptr<Connection>> connections_;
  std::vector<std::unique_ptr<Connection>> removed_;
  std::deque<Connection*> unstarted_;
  std::vector<std::pair<Connection*, Deadline>> logging_in_;
  size_t max_logins_;
  Deadline next_login_ = Deadline::in(0);
  std::string activity_;
  int interruption_ = 0;
  PauseWatch pauses_;
  double unreported_pause_ = 0;
  double longest_pause_ = 0;
};

}  // namespace allclear
