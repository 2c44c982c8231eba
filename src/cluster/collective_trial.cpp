#include "cluster/collective_trial.h"

#include "cluster/delivery.h"
#include "cluster/instruments.h"
#include "cluster/mpi_launch.h"
#include "libraries/engines.h"
#include "model/tasks.h"

namespace allclear {
namespace {

// After the first failure, the others get this long to say what they saw.
constexpr double kLastWordsSeconds = 0.3;
// mpirun takes two seconds to end a failed job, and may say why only then.
constexpr double kLauncherLastWordsSeconds = 3;
constexpr double kLeaveSeconds = 1;

struct Rank {
  Process process;
  RankResult result;
  std::optional<std::vector<PeerMessage>> messages;  // Its part of the exchange that is under way.
  size_t first_of_group = 0;                         // The number of its group's rank 0 in the whole trial.
  std::deque<RankMessage> rows;
  std::optional<RankReport> interim;  // As of the last row of a soak.

  [[nodiscard]] bool finished() const { return result.report || !result.error.empty(); }
};

void take_row(Rank& rank, SweepRow& row) {
  const RankMessage message = std::move(rank.rows.front());
  rank.rows.pop_front();
  row.pids.push_back(rank.process->pid());
  row.timings.push_back(*message.row);
  if (!message.interim) return;
  const std::vector<Traffic> before = rank.interim.value_or(RankReport{}).risen_counters;
  for (Traffic counter : message.interim->risen_counters) {
    const Traffic* earlier =
        first(before, [&](const Traffic& each) { return each.device == counter.device; });
    if (earlier != nullptr) counter.bytes -= earlier->bytes;
    if (counter.bytes > 0) row.risen.push_back({rank.result.node, counter});
  }
  rank.interim = message.interim;
}

class TrialRun {
 public:
  TrialRun(Cluster& cluster, const Snapshot& snapshot, CollectiveTrial& trial, const SweepRun* sweep)
      : cluster_(cluster), snapshot_(snapshot), trial_(trial), sweep_(sweep) {
    for (const Participant& participant : trial.participants) {
      nodes_.insert(nodes_.end(), static_cast<size_t>(participant.ranks), participant.node);
    }
  }

  void run() {
    const auto libraries = find_libraries();
    if (!libraries) return;
    const double start = now();
    start_ranks(*libraries);
    if (sweep_ != nullptr) sweep_->meanwhile();
    const auto over = [&] { return all(ranks_, [](const Rank& rank) { return rank.finished(); }); };
    deadline_ = Deadline::in(trial_.limit_seconds);
    const auto done = [&] { return over() || !trial_.error.empty(); };
    const bool in_time =
        advance_until([&] { return done() || deadline_.passed(); }, Deadline::never()) && done();
    trial_.wall_seconds = now() - start;
    const bool soak_was_stopped = !done() && cluster_.interruption() != 0 &&
                                  all(ranks_, [](const Rank& rank) { return rank.interim.has_value(); });
    if (soak_was_stopped) {
      for (Rank& rank : ranks_) rank.result.report = rank.interim;
    } else if (in_time && trial_.finished()) {
      leave();
    } else {
      fail(fmt::format("it didn't finish within {:.1f} s", trial_.wall_seconds),
           CollectiveFailure::timed_out);
      hear_last_words(in_time);
    }
    for (Rank& rank : ranks_) {
      if (!trial_.finished()) rank.result.output = rank.process->output().lines();
      trial_.ranks.push_back(rank.result);
    }
    if (mpi_ && !trial_.finished()) trial_.launcher_output = mpi_->output();
    cluster_.sweep();
  }

 private:
  bool advance_until(const std::function<bool()>& done, Deadline deadline) {
    const auto step = [&] {
      advance();
      return done();
    };
    return cluster_.wait(step, deadline);
  }

  void hear_last_words(bool in_time) {
    const auto has_said_all = [](const Rank& rank) { return rank.finished(); };
    const auto has_failed = [](const Rank& rank) { return !rank.result.error.empty(); };
    // The same launch has just worked without device buffers, so the first rank that fails says it all.
    if (trial_.device_buffers && !trial_.swept && any(ranks_, has_failed)) return;
    const bool needs_launcher = mpi_ && !trial_.device_buffers;
    advance_until([&] { return all(ranks_, has_said_all) && (!needs_launcher || mpi_->launcher().ended()); },
                  Deadline::in(needs_launcher && in_time ? kLauncherLastWordsSeconds : kLastWordsSeconds));
  }

  void fail(const std::string& error, CollectiveFailure kind = CollectiveFailure::other) {
    if (!trial_.error.empty()) return;
    trial_.error = error;
    trial_.failure = kind;
  }

  // One path for each participant.
  std::optional<Strings> find_libraries() {
    const NodeIds nodes = mapped(trial_.participants, [](const Participant& each) { return each.node; });
    if (trial_.engine != Engine::gloo) {
      return mapped(nodes, [&](NodeId node) {
        const Facts& facts = snapshot_.facts(node);
        return trial_.engine == Engine::mpi ? facts.mpi->library : library_of(facts, trial_.engine)->path;
      });
    }
    const auto directories = deliver(kGlooBundle, cluster_, snapshot_, nodes);
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (directories[i]) continue;
      trial_.ranks.push_back(
          {.node = nodes[i], .error = directories[i].error().message, .library_failed_to_load = true});
      fail(directories[i].error().message);
    }
    if (!trial_.finished()) return std::nullopt;
    return mapped(directories,
                  [](const Result<std::string>& directory) { return *directory + "/" + kGlooModuleFile; });
  }

  [[nodiscard]] std::vector<Lane> lanes_by_rank(const Participant& participant) const {
    return mapped(participant.lanes, [&](const Lane& lane) {
      return lane.toward.size() == 1
                 ? lane
                 : Lane{mapped(nodes_, [&](NodeId peer) { return lane.toward.at(peer); })};
    });
  }

  void start_ranks(const Strings& libraries) {
    if (trial_.engine == Engine::mpi) {
      mpi_.emplace(cluster_, *snapshot_.facts(nodes_[0]).mpi,
                   mapped(trial_.participants, [](const Participant& each) {
                     return MpiNode{each.node, each.ranks, each.launch_address, each.changes};
                   }));
    }
    for (size_t i = 0; i < trial_.participants.size(); ++i) {
      for (int local = 0; local < trial_.participants[i].ranks; ++local)
        start_rank(trial_.participants[i], local, libraries[i]);
    }
    if (mpi_) mpi_->start();
  }

  void start_rank(const Participant& participant, int local_rank, const std::string& library) {
    const size_t number = ranks_.size();
    const Facts& facts = snapshot_.facts(participant.node);
    const auto place = static_cast<size_t>(local_rank);
    const size_t gpu = participant.gpus.empty() ? place % std::max<size_t>(facts.gpus.devices.size(), 1)
                                                : participant.gpus.at(place);
    const bool is_alone = trial_.extent == Extent::each_node;
    SpawnRequest spawn{.arguments = {"rank"},
                       .task = true,
                       .changes = participant.changes,
                       .ticket = mpi_ ? mpi_->ticket(number) : ""};
    append(spawn.changes, instruments_for(trial_, sweep_ != nullptr ? &sweep_->sweep : nullptr,
                                          snapshot_.facts(nodes_[0]), library));
    Rank& rank = ranks_.emplace_back();
    rank.result.node = participant.node;
    rank.process = std::make_unique<RemoteProcess>(cluster_.node(participant.node), spawn);
    rank.first_of_group = is_alone ? number - place : 0;
    rank.process->output().filter = [&rank](std::string_view line) {
      return note_nccl_line(line, rank.result);
    };
    const bool is_the_proof = trial_.planned && trial_.extent == Extent::whole;
    rank.process->send(
        RankRequest{.engine = trial_.engine,
                    .library = library,
                    .rank = static_cast<int>(number - rank.first_of_group),
                    .ranks = is_alone ? participant.ranks : static_cast<int>(nodes_.size()),
                    .local_rank = local_rank,
                    .bytes = trial_.bytes,
                    .limit_seconds = trial_.limit_seconds,
                    .lanes = lanes_by_rank(participant),
                    .ring = trial_.is_ring(),
                    .runtime = facts.npus.value_or(NpuSurvey{}).runtime,
                    .device_buffers = trial_.device_buffers,
                    .device = static_cast<int>(gpu),
                    .near_device = device_near(trial_, participant, facts, gpu),
                    .sweep = sweep_ != nullptr ? std::optional(sweep_->sweep) : std::nullopt,
                    .curve = snapshot_.request.curve && is_the_proof,
                    .load_gpu = is_the_proof && trial_.engine == Engine::nccl && sweep_ == nullptr});
  }

  void take_message(Rank& rank, size_t number) {
    const auto received = rank.process->receive<RankMessage>();
    RankMessage message = received.value_or({.error = received.error().message});
    if (message.row) {
      rank.rows.push_back(std::move(message));
      return;
    }
    rank.result.report = message.report;
    rank.result.error = message.error;
    rank.result.library_failed_to_load = message.library_failed_to_load;
    if (!rank.finished()) rank.messages = std::move(message.messages);
    if (!message.error.empty())
      fail(fmt::format("rank {} on {}: {}", number, snapshot_.name(nodes_[number]), message.error),
           message.device_failed ? CollectiveFailure::device : CollectiveFailure::other);
  }

  void pass_rows_on() {
    while (sweep_ != nullptr && all(ranks_, [](const Rank& rank) { return !rank.rows.empty(); })) {
      SweepRow row;
      for (Rank& rank : ranks_) take_row(rank, row);
      if (!sweep_->on_row(row)) fail("its output was closed");
      deadline_ = Deadline::in(trial_.limit_seconds);
    }
  }

  void advance() {
    for (size_t number = 0; number < ranks_.size(); ++number) {
      Rank& rank = ranks_[number];
      while (!rank.finished() && rank.process->answered()) take_message(rank, number);
    }
    pass_rows_on();
    if (all(ranks_, [](const Rank& rank) { return rank.messages.has_value(); })) pass_messages_on();
    if (!mpi_) return;
    mpi_->advance();
    if (!mpi_->failure().empty()) fail(mpi_->failure());
    // Its exit status proves nothing: both launchers can exit with 0 when ranks are missing.
    if (mpi_->launcher().ended()) fail("mpirun ended before the ranks: " + mpi_->launcher().describe_end());
  }

  void pass_messages_on() {
    std::vector<RankMessage> answers(ranks_.size());
    for (size_t sender = 0; sender < ranks_.size(); ++sender) {
      for (PeerMessage& message : *ranks_[sender].messages) {
        const auto addressee = ranks_[sender].first_of_group + static_cast<size_t>(message.peer);
        if (addressee < answers.size())
          answers[addressee].messages.push_back(
              {static_cast<int>(sender - ranks_[sender].first_of_group), std::move(message.text)});
      }
      ranks_[sender].messages.reset();
    }
    for (size_t number = 0; number < ranks_.size(); ++number) ranks_[number].process->send(answers[number]);
  }

  void leave() {
    for (const Rank& rank : ranks_) rank.process->send(RankMessage{});
    cluster_.wait(
        [&] {
          if (mpi_) mpi_->advance();
          return mpi_ ? mpi_->launcher().ended()
                      : all(ranks_, [](const Rank& rank) { return rank.process->ended(); });
        },
        Deadline::in(kLeaveSeconds));
  }

  Cluster& cluster_;
  const Snapshot& snapshot_;
  CollectiveTrial& trial_;
  const SweepRun* sweep_;
  Deadline deadline_ = Deadline::never();
  NodeIds nodes_;  // By rank.
  std::deque<Rank> ranks_;
  std::optional<MpiLaunch> mpi_;
};

const char* manner_of(const CollectiveTrial& trial) {
  if (trial.extent == Extent::each_node) return " within each node";
  if (trial.extent == Extent::part) return " on a part of the GPUs, in search of a fault";
  return trial.planned ? "" : " with your own settings";
}

}  // namespace

void run_collective(Cluster& cluster, const Snapshot& snapshot, CollectiveTrial& trial,
                    const SweepRun* sweep) {
  cluster.set_activity(fmt::format("running {} through {}{}",
                                   sweep != nullptr  ? "a sweep"
                                   : trial.is_ring() ? "an exchange"
                                                     : "an all-reduce",
                                   name_of(trial.engine), manner_of(trial)));
  TrialRun(cluster, snapshot, trial, sweep).run();
}

}  // namespace allclear
