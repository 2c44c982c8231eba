#include "cluster/login.h"

#include <sys/wait.h>

#include <csignal>

#include "model/protocol.h"

namespace allclear {
namespace {

// ssh's own timeout should come first, because its message says more than ours.
constexpr double kBeyondSshSeconds = 0.5;

}  // namespace

Login::Login(Command command, std::optional<Bootstrap> bootstrap, double connect_seconds)
    : bootstrap_(std::move(bootstrap)),
      connect_seconds_(connect_seconds),
      deadline_(Deadline::in(connect_seconds + kBeyondSshSeconds)) {
  if (bootstrap_) outbox_.push(bootstrap_->script());
  const Status started = start(std::move(command));
  if (!started) failure_ = {.what = started.error().message};
}

Login::~Login() {
  dismiss_guard();
  // A local agent is left to notice that its stdin closes: killing it would cut its clean-up short.
  if (child_ <= 0 || is_local()) return;
  kill(-child_, SIGKILL);
  wait_for_exit(child_);
}

Status Login::start(Command command) {
  std::array pipes = {pipe_to_child(), pipe_from_child(), pipe_from_child()};
  for (size_t i = 0; i < pipes.size(); ++i) {
    if (!pipes[i]) return pipes[i].error();
    command.streams[i] = pipes[i]->theirs.get();
  }
  const auto child = spawn(command);
  if (!child) return child.error();
  child_ = *child;
  input_ = std::move(pipes[0]->ours);
  output_ = std::move(pipes[1]->ours);
  errors_ = std::move(pipes[2]->ours);
  return Done{};
}

// It also holds the command's stdout open for a moment, or a write there could end the command first.
void Login::guard_against_our_death() {
  auto lifeline = pipe_to_child();
  if (!lifeline || !input_ || !output_) return;
  std::string farewell;
  for (const char byte : frame_header({.kind = FrameKind::farewell}))
    farewell += fmt::format("\\{:o}", static_cast<unsigned char>(byte));
  const std::string script = fmt::format("read -r _; printf '{}'; exec >&-; sleep 1", farewell);
  const auto guard = spawn({.arguments = {"/bin/sh", "-c", script},
                            .streams = {lifeline->theirs.get(), input_.get(), output_.get()},
                            .own_session = true});
  guard_ = guard.value_or(0);
  guard_lifeline_ = std::move(lifeline->ours);
}

void Login::dismiss_guard() {
  if (guard_ == 0) return;
  kill(guard_, SIGKILL);
  wait_for_exit(guard_);
  guard_ = 0;
  guard_lifeline_.close();
}

Stage Login::stage() const {
  if (bootstrap_ && bootstrap_->state() == Bootstrap::State::logging_in) return Stage::login;
  if (bootstrap_ && bootstrap_->state() == Bootstrap::State::entering) return Stage::container;
  return Stage::agent;
}

double Login::silent_seconds() const {
  const double seconds = now() - heard_at_;
  // After a long step of our own, what the node sent meanwhile is still waiting.
  const bool has_news = seconds > 2 * kHeartbeatSeconds && wait_readable(output_.get(), Deadline::in(0));
  return has_news ? 0 : seconds;
}

std::optional<Containment> Login::containment() const {
  return bootstrap_ ? bootstrap_->containment() : std::nullopt;
}

void Login::watch(PollSet& set, std::string& inbox, bool has_more_to_send) {
  set.on_readable(errors_.get(), [this] { read_errors(); });
  set.on_readable(output_.get(), [this, &inbox] { read_output(inbox); });
  if (has_more_to_send || !outbox_.empty()) set.on_writable(input_.get(), [] {});
}

void Login::read_errors() {
  std::string text;
  if (errors_ && read_some(errors_.get(), text) == ReadOutcome::closed) errors_.close();
  complaints_.add(text);
}

void Login::read_output(std::string& inbox) {
  if (!output_) return;
  if (read_some(output_.get(), inbox) == ReadOutcome::closed) {
    output_.close();
    if (!failure_) failure_ = {.what = "the connection closed"};
    return;
  }
  heard_at_ = now();
  if (closing_) return inbox.clear();
  if (is_ready()) return;
  outbox_.push(bootstrap_->advance(inbox));
  if (bootstrap_->failure()) failure_ = {.what = *bootstrap_->failure()};
  if (const auto more = bootstrap_->take_progress()) deadline_ = Deadline::in(connect_seconds_ + *more);
  if (is_ready()) complaints_ = {};  // What start-up files printed is no evidence for anything later.
}

void Login::flush(WriteQueue& frames) {
  // A failure to write shows as the end of the output, with the reason on stderr.
  if (input_) (void)frames.flush(input_.get());
}

void Login::tend() {
  flush(outbox_);
  if (closing_) return finish_closing();
  if (!failure_ && deadline_.passed())
    failure_ = {.silent = true, .what = fmt::format("no answer for {:g} s", connect_seconds_)};
}

void Login::close(double seconds, WriteQueue last_frames) {
  if (closing_) return;
  closing_ = true;
  deadline_ = Deadline::in(seconds);
  outbox_ = std::move(last_frames);
  flush(outbox_);
  dismiss_guard();
  if (outbox_.empty()) input_.close();
}

void Login::finish_closing() {
  if (outbox_.empty()) input_.close();
  int wait_status = 0;
  if (child_ > 0 && waitpid(child_, &wait_status, WNOHANG) == child_) {
    status_ = status_of(wait_status);
  } else if (child_ > 0) {
    if (!deadline_.passed()) return;
    // The group holds any ProxyCommand too. Of a local agent, one half is spared to clean up after the other.
    kill(is_local() ? child_ : -child_, SIGKILL);
    wait_for_exit(child_);
  }
  child_ = 0;
  read_errors();
  input_.close();
  output_.close();
  errors_.close();
}

}  // namespace allclear
