#include "job/job.h"

#include <csignal>

#include "job/silences.h"

namespace allclear {
namespace {

constexpr double kLaunchSeconds = 60;
constexpr double kLauncherExitSeconds = 5;
constexpr double kLateOutputSeconds = 0.5;

struct RunningRank {
  NodeId node = 0;
  Process process;
};

class Job {
 public:
  Job(Cluster& cluster, MpiLaunch* mpi, Relay& relay, const Supervision& supervision)
      : cluster_(cluster), mpi_(mpi), relay_(relay), supervision_(supervision), silences_(cluster) {
    cluster_.also_watch = [this](PollSet& set) { relay_.watch(set); };
  }
  Job(const Job&) = delete;
  ~Job() { cluster_.also_watch = nullptr; }

  int run(const std::vector<RankPlace>& places) {
    cluster_.begin_job();
    for (const RankPlace& place : places) {
      SpawnRequest spawn = place.spawn;
      spawn.is_rank = true;
      if (mpi_ != nullptr) spawn.ticket = mpi_->ticket(ranks_.size());
      ranks_.push_back({place.node, std::make_unique<RemoteProcess>(cluster_.node(place.node), spawn)});
      relay_.connect(*ranks_.back().process, name(place.node));
    }
    if (mpi_ != nullptr) mpi_->start();
    launch_deadline_ = Deadline::in(kLaunchSeconds + static_cast<double>(cluster_.size()));

    supervise();
    const int status = conclude();
    if (!ending_) wait_for_late_output();
    if (supervision_.at_end) supervision_.at_end(status);
    drain();
    if (status != 0) return status;
    if (cluster_.interruption() != 0) return -cluster_.interruption();
    if (relay_.broken()) return report_broken_output();
    return relay_.has_lost_output() ? kStatusOutputLost : 0;
  }

 private:
  [[nodiscard]] const std::string& name(NodeId node) const { return cluster_.node(node).host().name; }

  void tend() {
    if (mpi_ != nullptr) mpi_->advance();
    note_failures();
    for (const std::string& line : silences_.news()) relay_.say(line);
    if (!silences_.silent_nodes().empty()) relay_.excuse_silence();
  }

  bool wait(const std::function<bool()>& done, Deadline deadline) {
    return cluster_.wait(
        [&] {
          tend();
          return done();
        },
        deadline);
  }

  // Until the job ends or is in trouble.
  void supervise() {
    const double start = now();
    const auto is_over = [this] { return has_trouble() || all_ended(); };
    LookSchedule looks;
    std::optional<Occasion> occasion;
    const auto is_due = [&] {
      name_lost_workers();
      if (silences_.silent_nodes().empty()) occasion = looks.take(now() - start, relay_.silent_seconds());
      return is_over() || occasion;
    };
    while (wait(is_due, Deadline::never()) && !is_over())
      look_into_job(*std::exchange(occasion, std::nullopt), is_over);
  }

  [[nodiscard]] std::string describe_loss(NodeId node) const {
    const auto& failure = cluster_.node(node).failure();
    return fmt::format("{} was lost ({})", name(node), failure ? failure->what : "no reason");
  }

  void name_lost_workers() {
    const auto is_lost = [this](NodeId node) { return cluster_.node(node).is_over(); };
    for (const NodeId node : filtered(supervision_.workers, is_lost))
      relay_.say(describe_loss(node) + "; your command runs on without it");
    std::erase_if(supervision_.workers, is_lost);
  }

  void look_into_job(Occasion occasion, const std::function<bool()>& is_over) {
    const auto is_wanted = [&] {
      tend();
      return !is_over() && silences_.silent_nodes().empty();
    };
    for (const std::string& line : supervision_.look(occasion, is_wanted)) relay_.say(line);
  }

  // In the order in which we heard of them, which is the nearest there is to the order in which they
  // happened.
  void note_failures() {
    for (size_t rank = 0; rank < ranks_.size(); ++rank) {
      if (ranks_[rank].process->status().value_or(0) != 0) add_once(failed_, rank);
    }
  }

  // A rank that mpirun never started never ends either.
  [[nodiscard]] bool all_ended() const {
    return all(ranks_, [&](const RunningRank& rank) {
      return rank.process->ended() || (ending_ && rank.process->pid() == 0);
    });
  }

  [[nodiscard]] const RunningRank* lost_rank() const {
    return first(ranks_,
                 [](const RunningRank& rank) { return rank.process->ended() && !rank.process->status(); });
  }

  [[nodiscard]] bool stalled() const {
    return supervision_.stall_seconds && relay_.silent_seconds() > *supervision_.stall_seconds;
  }

  [[nodiscard]] bool all_started() const {
    return all(ranks_, [](const RunningRank& rank) { return rank.process->pid() != 0; });
  }

  // As after MPI_Abort. Its own kill doesn't reach the ranks.
  [[nodiscard]] bool launcher_gave_up() const {
    return mpi_ != nullptr && mpi_->launcher().status().value_or(0) != 0;
  }

  // Nothing of its process group is left, or can be known to be.
  static bool is_gone(const RunningRank& rank) {
    const RemoteProcess& process = *rank.process;
    return process.is_lost() || process.pid() == 0 ||
           (process.status() && process.remains() == Remains::nothing);
  }

  static bool has_filter(const RunningRank& rank) {
    return !is_gone(rank) && rank.process->remains() == Remains::filter;
  }

  [[nodiscard]] std::string launch_failure() const {
    if (mpi_ == nullptr || all_started()) return "";
    if (!mpi_->failure().empty()) return mpi_->failure();
    if (mpi_->launcher().status().value_or(0) != 0)
      return "mpirun " + describe_status(*mpi_->launcher().status());
    return launch_deadline_.passed() ? "mpirun didn't start all ranks in time" : "";
  }

  [[nodiscard]] bool has_trouble() const {
    return !failed_.empty() || lost_rank() != nullptr || relay_.broken() || stalled() ||
           !launch_failure().empty() || launcher_gave_up();
  }

  int conclude() {
    if (const int signal = cluster_.take_interruption()) {
      if (signal == SIGINT)
        relay_.say(fmt::format("interrupted; the ranks have {:g} s to end, or press Ctrl-C again",
                               supervision_.grace_seconds));
      end_ranks(signal);
      return -signal;
    }
    if (all_ended() && !has_trouble()) return mpi_ != nullptr ? launcher_verdict() : 0;
    const int status = name_the_trouble();
    end_ranks(SIGTERM);
    return status;
  }

  int name_the_trouble() {
    if (const RunningRank* lost = lost_rank()) {
      relay_.say(cluster_.overslept().value_or(describe_loss(lost->node)) + "; ending the job");
      return kStatusNodeLost;
    }
    if (!failed_.empty()) return name_first_failure();
    if (const std::string failure = launch_failure(); !failure.empty()) {
      relay_.say(failure);
      quote_launcher();
      return kStatusNodeLost;
    }
    if (launcher_gave_up()) return launcher_verdict();
    if (relay_.broken()) return report_broken_output();
    relay_.say(fmt::format("no output for {:g} s; ending the job", *supervision_.stall_seconds));
    look_into_job(Occasion::stall, [this] { return all_ended(); });
    return kStatusStalled;
  }

  int report_broken_output() {
    if (!contains(relay_.broken()->message, "Broken pipe"))
      remark_at_once(relay_.broken()->within("stdout").message);
    return -SIGPIPE;
  }

  void remark_at_once(const std::string& line) {
    relay_.say(line);
    wait([this] { return relay_.idle(); }, Deadline::in(1));
  }

  int name_first_failure() {
    const size_t culprit = failed_[0];
    const auto status_of_rank = [&](size_t rank) { return *ranks_[rank].process->status(); };
    // An MPI that is told to abort may kill the rank itself, and then only mpirun knows the status asked for.
    const bool was_killed = status_of_rank(culprit) == -SIGTERM || status_of_rank(culprit) == -SIGKILL;
    if (mpi_ != nullptr && was_killed) {
      wait([this] { return mpi_->launcher().ended(); }, Deadline::in(kLauncherExitSeconds));
      if (launcher_gave_up()) return launcher_verdict();
    }
    relay_.flush(culprit);
    relay_.say(fmt::format("rank {} on {} {}{}", culprit, name(ranks_[culprit].node),
                           describe_status(status_of_rank(culprit)),
                           all_ended() ? "" : "; ending the others"));
    return shell_status(status_of_rank(culprit));
  }

  // mpirun also fails a job whose ranks exit with 0 but never call MPI_Finalize.
  int launcher_verdict() {
    wait([this] { return mpi_->launcher().ended(); }, Deadline::in(kLauncherExitSeconds));
    const int status = mpi_->launcher().status().value_or(0);
    if (status == 0) return 0;
    quote_launcher();
    relay_.say("mpirun " + describe_status(status));
    return shell_status(status);
  }

  void quote_launcher() {
    for (const std::string& line : mpi_->output()) relay_.say("mpirun: " + line);
  }

  // A further Ctrl-C cuts the grace period short.
  void end_ranks(int signal) {
    ending_ = true;
    const Deadline grace = Deadline::in(supervision_.grace_seconds);
    const auto all_gone = [this] { return all(ranks_, is_gone); };
    std::vector<const RunningRank*> exited;
    for (const RunningRank& rank : ranks_) {
      if (rank.process->ended()) exited.push_back(&rank);
      if (!rank.process->ended()) rank.process->signal(signal);
    }
    // What a failed rank has piped its last words through must get them out first.
    wait(all_gone, grace.or_sooner(Deadline::in(kLateOutputSeconds)));
    for (const RunningRank* rank : exited) {
      if (!has_filter(*rank)) rank->process->signal(signal);
    }
    wait(all_gone, grace);
    cluster_.take_interruption();
    if (any(ranks_, has_filter)) relay_.say("the grace has run out before all output had passed its pipes");
    for (const RunningRank& rank : ranks_) rank.process->signal(SIGKILL);
    wait(all_gone, Deadline::in(1));
    cluster_.take_interruption();
    const Strings silent = silences_.silent_nodes();
    if (silent.empty()) return;
    relay_.say(fmt::format("the ranks on {} end when word reaches them, or after {:g} s of silence",
                           listed(silent), cluster_.timeouts().silence_seconds));
  }

  static bool has_no_more_output(const RunningRank& rank) {
    return rank.process->output_closed() || rank.process->pid() == 0 || rank.process->is_lost();
  }

  // After success, a rank's children may still be writing its output. One that never ends, such as a monitor,
  // gets the grace; the time in which a reader or a pipe holds things up doesn't count.
  void wait_for_late_output() {
    const double start = now();
    double waited = 0;
    double last_look = start;
    bool held_up = false;
    // A daemon that has left its rank's process group would keep the pipe open for ever.
    const auto is_over = [&] {
      const bool is_quiet = std::min(relay_.silent_seconds(), now() - start) > kLateOutputSeconds;
      return all(ranks_, is_gone) && (is_quiet || all(ranks_, has_no_more_output));
    };
    wait(
        [&] {
          if (!held_up) waited += now() - last_look;
          last_look = now();
          held_up = any(ranks_, has_filter) || !relay_.idle() || !silences_.silent_nodes().empty();
          return is_over() || waited > supervision_.grace_seconds || relay_.broken();
        },
        Deadline::never());
    if (is_over() || waited <= supervision_.grace_seconds) return;
    const RunningRank* lingering =
        first(ranks_, [](const RunningRank& rank) { return !is_gone(rank) || !has_no_more_output(rank); });
    relay_.say(fmt::format("processes that rank {} left on {} still run after {:g} s (--grace); ending them",
                           lingering - ranks_.data(), name(lingering->node), supervision_.grace_seconds));
  }

  void drain() {
    if (ending_) wait([this] { return all(ranks_, has_no_more_output); }, Deadline::in(kLateOutputSeconds));
    for (size_t rank = 0; rank < ranks_.size(); ++rank) relay_.flush(rank);
    // The nodes are cleaned while the reader catches up.
    for (NodeId node = 0; node < cluster_.size(); ++node) cluster_.node(node).hang_up();
    wait([this] { return relay_.idle(); }, Deadline::never());
    if (relay_.errors_lost())
      remark_at_once(relay_.errors_lost()->within("lines of stderr were lost").message);
  }

  Cluster& cluster_;
  MpiLaunch* mpi_;
  Relay& relay_;
  Supervision supervision_;
  SilenceReporter silences_;
  std::vector<RunningRank> ranks_;
  std::vector<size_t> failed_;
  Deadline launch_deadline_ = Deadline::never();
  bool ending_ = false;
};

}  // namespace

int run_job(Cluster& cluster, const std::vector<RankPlace>& places, MpiLaunch* mpi, Relay& relay,
            const Supervision& supervision) {
  return Job(cluster, mpi, relay, supervision).run(places);
}

}  // namespace allclear
