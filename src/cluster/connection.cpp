#include "cluster/connection.h"

#include <sys/wait.h>

#include <csignal>

#include "base/lists.h"
#include "cluster/access/access.h"

namespace allclear {
namespace {

constexpr double kCleanUpSeconds = 5;
constexpr double kExitSeconds = 1;
constexpr int kMaxAttempts = 8;
// TCP backs off for minutes, and a firewall may have forgotten the connection, so silence gets a new login
// too.
constexpr double kLogInAgainSeconds = 5;
constexpr double kMaxSecondsBetweenAttempts = 5;

Command local_agent() {
  Command command{
      .program = kThisProgram, .arguments = {"allclear", "internal", "agent"}, .own_session = true};
  command.environment = current_environment();
  command.environment->erase("SSH_CONNECTION");  // It tells of the user's own login.
  return command;
}

}  // namespace

Connection::Connection(Host host, Timeouts timeouts) : host_(std::move(host)), timeouts_(timeouts) {}

void Connection::start(const Agents* agents, const Setup& setup) {
  ++attempts_;
  agents_ = agents;
  state_ = State::open;
  if (is_local()) {
    login_ = std::make_unique<Login>(local_agent(), std::nullopt, timeouts_.connect_seconds);
  } else {
    login_ = std::make_unique<Login>(shell_command(host_, timeouts_), Bootstrap(*agents, host_),
                                     timeouts_.connect_seconds);
  }
  link_ = {};
  const std::string payload = encode(setup);
  link_.send({.kind = FrameKind::setup, .payload = payload});
}

void Connection::begin_job() {
  timeouts_.silence_seconds = timeouts_.job_silence_seconds.value_or(timeouts_.silence_seconds);
  if (!is_ready() || is_local() || host_.access.srun) return;
  outlives_logins_ = true;
  login_->guard_against_our_death();
  send({.kind = FrameKind::outlive});
}

bool Connection::prepare_retry() {
  if (state_ != State::closed || !failure_ || failure_->stage != Stage::login || failure_->silent ||
      attempts_ >= kMaxAttempts)
    return false;
  const auto turned_away = [](const std::string& line) {
    return (contains(line, "_exchange_identification: ") && !contains(line, "invalid")) ||
           contains(line, "MaxStartups");
  };
  if (!any(failure_->output, turned_away)) return false;
  state_ = State::unstarted;
  failure_.reset();
  return true;
}

void Connection::send(const Frame& frame) {
  if (state_ == State::open) link_.send(frame);
}

uint32_t Connection::enrol(RemoteProcess* process) {
  ++last_channel_;
  processes_[last_channel_] = process;
  return last_channel_;
}

void Connection::sweep(int signal) {
  survivors_.reset();
  strays_.clear();
  send({.kind = FrameKind::sweep, .value = signal});
}

void Connection::watch(PollSet& set) {
  const bool has_frames = state_ == State::open && login_->is_ready() && !link_.outbox().empty();
  if (login_) login_->watch(set, link_.buffer(), has_frames);
  if (next_login_) next_login_->watch(set, next_inbox_, false);
}

void Connection::read_frames() {
  while (state_ == State::open && login_->is_ready()) {
    const auto frame = link_.next();
    if (frame && !*frame) return;
    const Status handled = frame ? handle(**frame) : frame.error();
    if (!handled) fail({.what = handled.error().message}, kCleanUpSeconds + timeouts_.grace_seconds);
  }
}

Status Connection::handle(const Frame& frame) {
  if (frame.kind == FrameKind::hello) {
    const auto hello = decode<Hello>(frame.payload);
    if (!hello) return hello.error().within("the agent's greeting");
    hello_ = *hello;
    login_->mark_answered();
    heartbeat_ = Deadline::in(kHeartbeatSeconds);
  }
  if (frame.kind == FrameKind::farewell) return Error{"its agent has ended"};
  if (frame.kind == FrameKind::sweep) {
    survivors_ = frame.value;
    strays_ = split(frame.payload, "\n");
  }
  const auto process = processes_.find(frame.channel);
  if (process != processes_.end() && !process->second->handle(frame))
    return Error{"a task sent far too much"};
  return Done{};
}

void Connection::tend() {
  if (login_) login_->tend();
  if (state_ == State::open && outlives_logins_) log_in_again();
  read_frames();
  if (state_ == State::open) keep_in_touch();
  if (state_ == State::closing) finish_closing();
}

void Connection::hold() {
  if (state_ != State::open) return;
  link_.send({.kind = FrameKind::hold});
  if (login_->is_ready()) login_->flush(link_.outbox());
}

void Connection::keep_in_touch() {
  if (login_->failure() && !outlives_logins_)
    return fail(*login_->failure(), login_->failure()->silent ? 0 : kExitSeconds);
  if (silent_seconds() > timeouts_.silence_seconds)
    return fail({.silent = true, .what = fmt::format("no answer for {:g} s", timeouts_.silence_seconds)}, 0);
  if (login_->failure()) return login_->close(kExitSeconds);
  if (heartbeat_.passed()) {
    link_.send_heartbeat();
    heartbeat_ = Deadline::in(kHeartbeatSeconds);
  }
  if (login_->is_ready()) login_->flush(link_.outbox());
}

// The old login is kept meanwhile: it may come back, and a new one may need a password.
void Connection::log_in_again() {
  if (next_login_) next_login_->tend();
  if (next_login_ && next_login_->is_ready() && !next_inbox_.empty()) {
    login_ = std::move(next_login_);
    login_->mark_answered();
    link_.restart();
    link_.buffer() = std::exchange(next_inbox_, "");
    seconds_between_attempts_ = 0;
    return;
  }
  if (next_login_ && next_login_->failure()) {
    next_login_.reset();
    next_inbox_.clear();
    // The fraction differs from node to node, so that their attempts don't reach a jump host together.
    const double spread = static_cast<double>(std::hash<std::string>()(host_.name) % 100) / 100;
    seconds_between_attempts_ = std::min(2 * seconds_between_attempts_ + 0.2, kMaxSecondsBetweenAttempts);
    next_attempt_ = Deadline::in(seconds_between_attempts_ * (0.5 + spread));
  }
  const bool is_down = login_->failure() || silent_seconds() > kLogInAgainSeconds;
  if (next_login_ || !is_down || !next_attempt_.passed()) return;
  next_login_ = std::make_unique<Login>(shell_command(host_, timeouts_),
                                        Bootstrap(*agents_, host_, "rejoin " + hello_->socket),
                                        timeouts_.connect_seconds);
  next_login_->guard_against_our_death();
}

void Connection::abandon(Stage stage, const std::string& what) {
  if (state_ != State::open) return;
  fail({.what = what}, kCleanUpSeconds);
  failure_->stage = stage;
}

void Connection::fail(NodeFailure failure, double seconds) {
  if (state_ != State::open) return;
  failure.stage = hello_ ? Stage::trials : login_->stage();
  failure_ = std::move(failure);
  begin_closing(seconds);
}

void Connection::hang_up() {
  if (state_ == State::unstarted) state_ = State::closed;
  if (state_ != State::open) return;
  const bool is_away = outlives_logins_ && !login_->failure() && silent_seconds() > kLogInAgainSeconds;
  begin_closing(login_->stage() == Stage::login ? 0 : kCleanUpSeconds);
  if (is_away) login_->leave_running();
}

void Connection::begin_closing(double seconds) {
  state_ = State::closing;
  next_login_.reset();
  if (!outlives_logins_) return login_->close(seconds);
  link_.send({.kind = FrameKind::farewell});
  login_->close(seconds, std::move(link_.outbox()));
}

void Connection::finish_closing() {
  login_->tend();
  if (!login_->is_closed()) return;
  state_ = State::closed;
  if (!failure_) return;
  failure_->status = login_->status();
  failure_->output = login_->complaints();
}

Process start_task(Connection& connection, const char* name, const std::vector<Variable>& changes) {
  return std::make_unique<RemoteProcess>(connection,
                                         SpawnRequest{.arguments = {name}, .task = true, .changes = changes});
}

}  // namespace allclear
