#include "cluster/network_trials.h"

#include "base/lists.h"
#include "base/random.h"
#include "model/tasks.h"

namespace allclear {
namespace {

// For tasks that answer at once unless their node is overloaded. A node that is lost ends the wait sooner.
constexpr double kAnswerSeconds = 20;
// Up to this rate, a socket's buffer outlasts a wait for a core.
constexpr double kMaxBufferedRate = 1.1e9;

void record(const HearingReport& report, NodeId node, std::vector<Probe>& probes) {
  const auto probe_of = [&](int id) {
    return id >= 0 && static_cast<size_t>(id) < probes.size() ? &probes[static_cast<size_t>(id)] : nullptr;
  };
  for (const Arrival& arrival : report.arrivals) {
    Probe* probe = probe_of(arrival.id);
    if (probe != nullptr && probe->to.node == node) probe->arrived_on = arrival.interface;
  }
  for (const NeighbourAnswer& answer : report.answers) {
    Probe* probe = probe_of(answer.id);
    if (probe == nullptr || probe->from.node != node) continue;
    probe->answered_by = answer.mac;
    probe->answer_fresh = answer.fresh;
  }
}

// A node that can't take part in the probes would look uncabled, so it is given up instead.
template <typename Answer, typename Use>
void gather(Cluster& cluster, std::vector<Process>& tasks, Use use) {
  cluster.wait_for_answers(tasks, kAnswerSeconds);
  for (NodeId node = 0; node < tasks.size() && !cluster.stopped(); ++node) {
    if (!tasks[node]) continue;
    if (const auto answer = tasks[node]->receive<Answer>()) {
      use(node, *answer);
    } else {
      cluster.node(node).abandon(Stage::trials, answer.error().within("probing the cables").message);
    }
  }
}

class Link {
 public:
  Link(Cluster& cluster, LinkTrial& trial) : cluster_(cluster), trial_(trial), token_(random_hex(16)) {
    receiver_ = start_task(cluster.node(trial.to.port.node), "stream-receive");
    receiver_->send(request(trial.to, trial.from, 0));
  }

  // True once it is over.
  bool advance() {
    if (!over_ && !sender_ && receiver_->answered()) start_sender();
    if (!over_ && sender_ && !sent_ && sender_->answered()) hear_sender();
    if (!over_ && sent_ && receiver_->answered()) hear_receiver();
    return over_;
  }

  void give_up() {
    if (over_) return;
    trial_.timed_out = true;
    end(fmt::format("the stream didn't end within {} s", kAnswerSeconds));
  }

 private:
  void end(const std::string& error) {
    over_ = true;
    trial_.error = error;
  }

  [[nodiscard]] StreamRequest request(const Endpoint& own, const Endpoint& peer, int peer_port) const {
    return {.token = token_,
            .interface = own.port.interface,
            .address = own.address,
            .peer = peer.address,
            .peer_port = peer_port,
            .pinned = trial_.pinned,
            .seconds = trial_.stream_seconds,
            .packet_bytes = trial_.packet_bytes,
            .peer_login_port = cluster_.node(peer.port.node).hello()->identity.login_port,
            .may_end_early = trial_.purpose() == LinkPurpose::ring || trial_.purpose() == LinkPurpose::gauge};
  }

  static StreamReport take_report(RemoteProcess& task, const char* role) {
    const auto report = task.receive<StreamReport>();
    return report.value_or({.error = report.error().within(role).message});
  }

  void start_sender() {
    const auto listening = receiver_->receive<Listening>();
    if (!listening) return end(listening.error().within("the receiver").message);
    if (!listening->error.empty()) return end("the receiver: " + listening->error);
    sender_ = start_task(cluster_.node(trial_.from.port.node), "stream-send");
    sender_->send(request(trial_.from, trial_.to, listening->port));
  }

  void hear_sender() {
    const StreamReport report = take_report(*sender_, "the sender");
    sent_ = true;
    trial_.left_by = report.left_by;
    trial_.busy_share = report.busy_share;
    trial_.timed_out = report.timed_out;
    trial_.failed_connect = report.failed_connect;
    window_share_ = report.window_share;
    sender_error_ = report.error;
    if (report.failed_connect) {
      receiver_->send(Listening{});  // It then says whether the request has arrived.
    } else if (!report.error.empty()) {
      end(report.error);
    }
  }

  void hear_receiver() {
    const StreamReport report = take_report(*receiver_, "the receiver");
    trial_.replied_by = report.left_by;
    trial_.bytes = report.bytes;
    trial_.seconds = report.seconds;
    trial_.stalled = report.stalled;
    trial_.seen_as = report.seen_as;
    // On a slow link, a receiver that waits for a core holds the stream back only while its window is shut.
    const bool is_buffered = trial_.bits_per_second() < kMaxBufferedRate;
    const double held_by_receiver =
        is_buffered ? std::min(report.busy_share, window_share_) : report.busy_share;
    trial_.busy_share = std::max(trial_.busy_share + held_by_receiver, report.running_share);
    if (trial_.failed_connect && report.failed_connect)
      trial_.failed_connect->request_arrived = report.failed_connect->request_arrived;
    end(sender_error_.empty() ? report.error : sender_error_);
  }

  Cluster& cluster_;
  LinkTrial& trial_;
  std::string token_;
  std::string sender_error_;
  Process receiver_;
  Process sender_;
  double window_share_ = 1;
  bool sent_ = false;
  bool over_ = false;
};

std::vector<Process> start_listeners(Cluster& cluster, const ProbeRound& round) {
  std::vector<Process> tasks(cluster.size());
  const auto start = [&](NodeId node) {
    if (!tasks[node]) tasks[node] = start_task(cluster.node(node), "hear");
  };
  for (const Probe& probe : round.probes) {
    start(probe.from.node);
    start(probe.to.node);
  }
  for (const RouteLookup& lookup : round.lookups) start(lookup.from.node);
  for (const PairSweep& sweep : round.sweeps) {
    for (const Endpoint& member : sweep.members) start(member.port.node);
  }
  return tasks;
}

template <typename Use>
void take_steps(Cluster& cluster, std::vector<Process>& tasks, const std::vector<HearingStep>& steps,
                Use use) {
  for (NodeId node = 0; node < tasks.size(); ++node) {
    if (tasks[node]) tasks[node]->send(steps[node]);
  }
  gather<HearingReport>(cluster, tasks, use);
}

void look_up_routes(Cluster& cluster, std::vector<Process>& tasks, ProbeRound& round) {
  std::vector<HearingStep> steps(tasks.size());
  for (const RouteLookup& lookup : round.lookups) steps[lookup.from.node].lookups.push_back(lookup);
  round.lookups.clear();
  take_steps(cluster, tasks, steps,
             [&](NodeId /*node*/, const HearingReport& report) { append(round.lookups, report.lookups); });
}

void sweep_pairs(Cluster& cluster, std::vector<Process>& tasks, ProbeRound& round) {
  std::vector<Listening> ports(tasks.size());
  take_steps(cluster, tasks, std::vector(tasks.size(), HearingStep{.accept_connections = true}),
             [&](NodeId node, const HearingReport& report) { ports[node] = report.accepting; });

  struct Attempt {
    PairSweep* sweep;
    const Endpoint* from;
    const Endpoint* to;
  };
  std::vector<std::vector<Attempt>> attempts(tasks.size());
  std::vector<HearingStep> steps(tasks.size());
  for (PairSweep& sweep : round.sweeps) {
    for (size_t place = 0; place < sweep.members.size(); ++place) {
      for (const size_t offset : sweep.offsets) {
        const Endpoint& from = sweep.members[place];
        const Endpoint& to = sweep.members[(place + offset) % sweep.members.size()];
        const Listening& far = ports[to.port.node];
        attempts[from.port.node].push_back({&sweep, &from, &to});
        steps[from.port.node].connects.push_back(
            {from.address, to.address, to.address.is_v6() ? far.port_v6 : far.port});
      }
    }
  }
  take_steps(cluster, tasks, steps, [&](NodeId node, const HearingReport& report) {
    for (const size_t place : report.unconnected) {
      if (place >= attempts[node].size()) continue;
      const Attempt& attempt = attempts[node][place];
      attempt.sweep->unconnected.push_back({*attempt.from, *attempt.to});
    }
  });
}

void send_probes(Cluster& cluster, std::vector<Process>& tasks, const std::vector<Listening>& ports,
                 ProbeRound& round) {
  const HearingStep listen_only{.token = random_hex(16)};
  std::vector<HearingStep> steps(tasks.size(),
                                 {.token = listen_only.token, .wait_seconds = round.wait_seconds});
  for (size_t id = 0; id < round.probes.size(); ++id) {
    const Probe& probe = round.probes[id];
    const int port = probe.address.is_v6() ? ports[probe.to.node].port_v6 : ports[probe.to.node].port;
    if (port == 0) continue;
    steps[probe.from.node].probes.push_back(
        {static_cast<int>(id), probe.from.interface, probe.address, port});
  }
  const auto note = [&](NodeId node, const HearingReport& report) { record(report, node, round.probes); };
  take_steps(cluster, tasks, steps, note);
  // This collects what came from nodes that were slower to send.
  take_steps(cluster, tasks, std::vector(tasks.size(), listen_only), note);
}

}  // namespace

void run_probes(Cluster& cluster, ProbeRound& round) {
  cluster.set_activity(round.sweeps.empty() ? "finding which port hears which" : "connecting the pairs");
  std::vector<Process> tasks = start_listeners(cluster, round);
  std::vector<Listening> ports(tasks.size());
  gather<Listening>(cluster, tasks,
                    [&](NodeId node, const Listening& listening) { ports[node] = listening; });
  if (!round.probes.empty()) send_probes(cluster, tasks, ports, round);
  if (!round.lookups.empty()) look_up_routes(cluster, tasks, round);
  if (!round.sweeps.empty()) sweep_pairs(cluster, tasks, round);
}

void run_links(Cluster& cluster, std::vector<LinkTrial>& links) {
  cluster.set_activity("streaming over " + counted(links.size(), "link"));
  std::deque<Link> running;
  for (LinkTrial& link : links) running.emplace_back(cluster, link);
  cluster.wait(
      [&] {
        bool over = true;
        for (Link& link : running) over &= link.advance();
        return over;
      },
      Deadline::in(kAnswerSeconds));
  for (Link& link : running) link.give_up();
}

}  // namespace allclear
