#include "node/agent/agent.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "base/files.h"
#include "base/lists.h"
#include "base/local_socket.h"
#include "base/process_table.h"
#include "model/frame_link.h"
#include "node/agent/agent_socket.h"
#include "node/agent/channel.h"
#include "node/agent/descendants.h"
#include "node/agent/job_environment.h"
#include "node/agent/rejoin.h"

namespace allclear {
namespace {

constexpr double kSetupSeconds = 20;
// While the controller is away, the ranks' output is kept here, so that they can run on.
constexpr double kAwaySeconds = 2 * kHeartbeatSeconds;
constexpr size_t kMaxSpooledBytes = size_t{128} << 20;

Identity read_identity() {
  // "client-address client-port server-address server-port"
  const Strings login = words(get_variable("SSH_CONNECTION"));
  Identity identity{.host_name = host_name(),
                    .boot_id = read_value("/proc/sys/kernel/random/boot_id").value_or(""),
                    .network_namespace = link_target("/proc/self/ns/net")};
  if (login.size() != 4) return identity;
  const auto without_scope = [](const std::string& address) { return address.substr(0, address.find('%')); };
  identity.client_address = IpAddress::parse(without_scope(login[0]));
  identity.login_address = IpAddress::parse(without_scope(login[2]));
  if (const auto port = parse_integer(login[3])) identity.login_port = static_cast<int>(*port);
  return identity;
}

class Agent {
 public:
  Agent(AgentSocket agent_socket, const Supervisor& supervisor)
      : socket_(std::move(agent_socket)), supervisor_(supervisor) {}

  Status serve() {
    while (!ending_) {
      PollSet set;
      watch_channels(set);
      watch_controller(set);
      Deadline wake_up = heartbeat_.or_sooner(silence_);
      for (const auto& entry : channels_) wake_up = wake_up.or_sooner(entry.second.next_look());
      set.wait(wake_up);
      for (auto& entry : channels_) entry.second.report_remains();
      keep_in_touch();
    }
    Status outcome = *ending_;
    give_ranks_their_grace();
    return outcome;
  }

 private:
  void send(const Frame& frame) {
    if (!ending_) link_.send(frame);
  }

  void watch_channels(PollSet& set) {
    size_t spooled = 0;
    for (const auto& entry : channels_) spooled += entry.second.spooled_bytes();
    const bool may_spool = now() - heard_at_ > kAwaySeconds && spooled < kMaxSpooledBytes;
    for (auto& entry : channels_) entry.second.watch(set, may_spool);
    set.on_readable(supervisor_.signals.fd(), [this] { take_signals(); });
  }

  void watch_controller(PollSet& set) {
    socket_.watch(set,
                  [this](const std::string& ticket, Descriptor socket) { admit(ticket, std::move(socket)); });
    set.on_readable(supervisor_.lifeline.get(),
                    [this] { ending_ = Error{"the agent's supervisor was killed"}; });
    if (!link_.outbox().empty()) set.on_writable(output_, [] {});
    // Last, because a frame may remove a channel that the other handlers belong to.
    set.on_readable(input_, [this] { read_frames(); });
  }

  void keep_in_touch() {
    if (silence_.passed() && !wait_readable(input_, Deadline::in(0)))
      ending_ = Error{"the controller fell silent"};
    if (heartbeat_.passed()) {
      if (link_.outbox().empty()) link_.send_heartbeat();
      heartbeat_ = Deadline::in(kHeartbeatSeconds);
    }
    if (output_ < 0) link_.outbox() = {};
    // A farewell may still be waiting on the input, so a job's agent reads that to its end.
    if (!link_.outbox().flush(output_) && !outlives_login_) lose_login();
  }

  void lose_login() {
    if (!outlives_login_ && !ending_) ending_ = Done{};
    input_ = -1;
    output_ = -1;
    rejoined_.close();
    silence_ = silence_.or_sooner(Deadline::in(setup_.silence_seconds));
  }

  // Their output is still read, or writing a last line would kill them.
  void give_ranks_their_grace() {
    socket_.close();
    for (auto& entry : channels_) entry.second.terminate_rank();
    const Deadline end = Deadline::in(setup_.grace_seconds);
    const auto is_running = [](const auto& entry) { return entry.second.is_running_rank(); };
    while (any(channels_, is_running) && !end.passed()) {
      PollSet set;
      watch_channels(set);
      set.wait(end.or_sooner(Deadline::in(kHeartbeatSeconds)));
      for (auto& entry : channels_) entry.second.report_remains();
    }
  }

  void read_frames() {
    if (input_ < 0) return;
    const bool closed = read_some(input_, link_.buffer()) == ReadOutcome::closed;
    while (!ending_) {
      const auto frame = link_.next();
      if (frame && !*frame) break;
      const Status handled = frame ? handle(**frame) : frame.error();
      if (!handled) ending_ = handled;
    }
    if (closed) lose_login();
  }

  Status handle(const Frame& frame) {
    Status status = Done{};
    if (frame.kind == FrameKind::setup) {
      status = set_up(frame.payload);
    } else if (frame.kind == FrameKind::farewell) {
      ending_ = Done{};
    } else if (frame.kind == FrameKind::outlive) {
      outlives_login_ = true;
    } else if (frame.kind == FrameKind::spawn) {
      status = open_channel(frame);
    } else if (frame.kind == FrameKind::sweep) {
      sweep(frame.value);
    } else if (frame.kind == FrameKind::release) {
      if (auto released = channels_.extract(frame.channel)) released.mapped().send_signal(SIGKILL);
    } else if (const auto channel = channels_.find(frame.channel); channel != channels_.end()) {
      channel->second.handle(frame);
    }
    heard_at_ = now();
    silence_ = frame.kind == FrameKind::hold ? Deadline::never() : Deadline::in(setup_.silence_seconds);
    return status;
  }

  void sweep(int signal) {
    const int survivors = signal_descendants(signal);
    const auto groups = mapped(channels_, [](const auto& entry) { return entry.second.group(); });
    const std::string strays = survivors > 0 ? join(names_outside_groups(groups), "\n") : "";
    send({.kind = FrameKind::sweep, .value = survivors, .payload = strays});
  }

  Status set_up(std::string_view payload) {
    const auto setup = decode<Setup>(payload);
    if (!setup) return setup.error();
    setup_ = *setup;
    supervisor_.grace_seconds = setup_.grace_seconds;
    job_ = make_job_environment(current_environment(), setup_);
    job_.variables[kAgentMark] =
        fmt::format("{} {}", getpid(), read_process(getpid()).value_or(ProcessEntry{}).start_ticks);
    const std::string hello = encode(Hello{.identity = read_identity(),
                                           .settings = job_.settings,
                                           .program = fmt::format("/proc/{}/exe", link_target("/proc/self")),
                                           .socket = socket_.name(),
                                           .scratch = supervisor_.scratch});
    send({.kind = FrameKind::hello, .payload = hello});
    return Done{};
  }

  Status open_channel(const Frame& frame) {
    const auto request = decode<SpawnRequest>(frame.payload);
    if (!request) return request.error();
    if (request->is_rank) setup_.silence_seconds = setup_.job_silence_seconds;
    const auto [entry, is_new] = channels_.try_emplace(frame.channel, frame.channel, *request,
                                                       [this](const Frame& reply) { send(reply); });
    if (is_new && request->ticket.empty()) entry->second.start(job_.variables);
    return Done{};
  }

  void admit(const std::string& ticket, Descriptor socket) {
    if (ticket == kRejoinTicket) return take_over_login(std::move(socket));
    for (auto& entry : channels_) {
      if (entry.second.awaits(ticket)) return entry.second.attach(std::move(socket));
    }
  }

  void take_over_login(Descriptor socket) {
    if (!outlives_login_) return;
    rejoined_ = std::move(socket);
    input_ = rejoined_.get();
    output_ = rejoined_.get();
    link_.restart();
  }

  void take_signals() {
    for (const int signal : supervisor_.signals.take()) {
      if (signal != SIGCHLD) ending_ = Error{"the agent " + describe_status(-signal)};
    }
    int wait_status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
      for (auto& entry : channels_) {
        if (entry.second.pid() == child) entry.second.exited(status_of(wait_status));
      }
    }
  }

  AgentSocket socket_;
  Supervisor supervisor_;
  Setup setup_{.silence_seconds = kSetupSeconds};
  JobEnvironment job_;
  FrameLink link_;
  int input_ = STDIN_FILENO;  // These two are -1 between logins.
  int output_ = STDOUT_FILENO;
  Descriptor rejoined_;
  bool outlives_login_ = false;
  std::map<uint32_t, Channel> channels_;
  double heard_at_ = now();
  Deadline silence_ = Deadline::in(kSetupSeconds);
  Deadline heartbeat_ = Deadline::in(kHeartbeatSeconds);
  std::optional<Status> ending_;
};

}  // namespace

Status serve_controller(const Supervisor& supervisor) {
  allow_many_descriptors();
  set_nonblocking(STDIN_FILENO);
  set_nonblocking(STDOUT_FILENO);
  auto agent_socket = AgentSocket::open();
  if (!agent_socket) return agent_socket.error();
  return Agent(std::move(*agent_socket), supervisor).serve();
}

}  // namespace allclear
