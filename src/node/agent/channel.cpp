#include "node/agent/channel.h"

#include <sys/ioctl.h>

#include <csignal>
#include <limits>

#include "base/files.h"
#include "node/agent/descendants.h"

namespace allclear {
namespace {

constexpr std::array kInbound = {Stream::input, Stream::control};
constexpr std::array kOutbound = {Stream::output, Stream::errors, Stream::control};
constexpr double kSecondsBetweenLooks = 0.1;

}  // namespace

Channel::Channel(uint32_t id, SpawnRequest request, Send send)
    : id_(id), request_(std::move(request)), send_(std::move(send)) {}

Result<StreamEnds> Channel::open_streams() {
  started_ = true;
  std::array made = {pipe_to_child(), pipe_from_child(), pipe_from_child(), socket_to_child()};
  StreamEnds theirs;
  for (size_t i = 0; i < kStreams; ++i) {
    if (!made[i]) return made[i].error();
    pipes_[i].fd = std::move(made[i]->ours);
    theirs[i] = std::move(made[i]->theirs);
  }
  input_pipe_ = link_target(fmt::format("/proc/self/fd/{}", theirs[0].get()));
  return theirs;
}

void Channel::start(const Environment& job_environment) {
  const auto ends = open_streams();
  if (!ends) return fail(ends.error());
  const auto child = spawn(make_command(request_, job_environment, *ends));
  if (!child) return fail(child.error());
  pid_ = *child;
  group_ = *child;
  send_({.kind = FrameKind::started, .channel = id_, .value = pid_});
}

bool Channel::awaits(const std::string& ticket) const { return !started_ && request_.ticket == ticket; }

void Channel::attach(Descriptor socket) {
  const auto ends = open_streams();
  const Status sent = ends ? send_streams(socket.get(), *ends) : ends.error();
  if (!sent) return fail(sent.error());
  attached_ = std::move(socket);
  to_attached_.push(encode(request_) + "\n");
}

void Channel::fail(const Error& error) {
  const std::string line = "allclear: " + error.message + "\n";
  send_({.kind = FrameKind::data, .channel = id_, .stream = Stream::errors, .payload = line});
  exited(kCouldNotStart);
}

size_t Channel::spooled_bytes() const {
  size_t total = 0;
  for (const Pipe& each : pipes_) total += each.spooled_bytes;
  return total;
}

void Channel::watch(PollSet& set, bool may_spool) {
  for (const Stream stream : kInbound) {
    const Pipe& inbound = pipe(stream);
    if (inbound.inbound.empty() && !inbound.close_when_written) continue;
    set.on_writable(inbound.fd.get(), [this, stream] { write_inbound(stream); });
  }
  for (const Stream stream : kOutbound) {
    if (pipe(stream).credit <= 0 && !(may_spool && request_.is_rank)) continue;
    set.on_readable(pipe(stream).fd.get(), [this, stream] { read_outbound(stream, kWindowBytes); });
  }
  set.on_readable(attached_.get(), [this] { read_attached(); });
  if (!to_attached_.empty())
    set.on_writable(attached_.get(), [this] { (void)to_attached_.flush(attached_.get()); });
}

void Channel::handle(const Frame& frame) {
  Pipe& target = pipe(frame.stream);
  if (frame.kind == FrameKind::data && (target.fd || !started_)) target.inbound.push(frame.payload);
  if (frame.kind == FrameKind::close) target.close_when_written = true;
  if (frame.kind == FrameKind::credit) {
    target.credit += frame.value;
    send_spool(frame.stream, true);
  }
  if (frame.kind == FrameKind::signal) send_signal(frame.value);
}

void Channel::send_signal(int signal) {
  signalled_ = true;
  if (pid_ > 0) {
    kill(-pid_, signal);
  } else if (group_ > 0) {
    signal_group(group_, signal);
  }
}

void Channel::terminate_rank() {
  for (const Stream stream : kOutbound) {
    pipe(stream).credit = std::numeric_limits<int64_t>::max();
    send_spool(stream, false);
  }
  if (request_.is_rank && !signalled_) send_signal(SIGTERM);
}

Deadline Channel::next_look() const {
  const bool has_remains = has_exited_ && request_.is_rank && remains_ != Remains::nothing;
  return has_remains ? next_look_ : Deadline::never();
}

void Channel::report_remains() {
  if (!has_exited_ || !request_.is_rank || remains_ == Remains::nothing) return;
  const Remains before = remains_;
  if (group_ == 0 || kill(-group_, 0) != 0) {
    group_ = 0;
    remains_ = Remains::nothing;
  } else if (next_look_.passed()) {
    remains_ = has_unread_pipe(group_, input_pipe_) ? Remains::filter : Remains::processes;
    next_look_ = Deadline::in(kSecondsBetweenLooks);
  }
  if (remains_ != before)
    send_({.kind = FrameKind::remains, .channel = id_, .value = static_cast<int32_t>(remains_)});
}

void Channel::write_inbound(Stream stream) {
  Pipe& target = pipe(stream);
  if (!target.fd) return;
  const size_t before = target.inbound.size();
  const bool broken = !target.inbound.flush(target.fd.get());
  if (stream == Stream::control) return;  // Its other direction may still hold the task's last words.
  if (broken || (target.inbound.empty() && target.close_when_written)) {
    target.fd.close();
  } else {
    const auto written = static_cast<int32_t>(before - target.inbound.size());
    send_({.kind = FrameKind::credit, .channel = id_, .stream = stream, .value = written});
  }
}

size_t Channel::read_outbound(Stream stream, size_t most) {
  Pipe& source = pipe(stream);
  std::string data;
  if (source.fd && read_some(source.fd.get(), data, most) == ReadOutcome::closed) {
    source.fd.close();
    source.close_when_sent = true;
  }
  const size_t size = data.size();
  source.spooled_bytes += size;
  // Single lines are joined, or a long outage would leave millions of pieces.
  if (!source.spool.empty() && source.spool.back().size() + size <= kWindowBytes) {
    source.spool.back() += data;
  } else if (size > 0) {
    source.spool.push_back(std::move(data));
  }
  send_spool(stream, true);
  return size;
}

void Channel::send_spool(Stream stream, bool needs_credit) {
  Pipe& source = pipe(stream);
  while (!source.spool.empty() && (source.credit > 0 || !needs_credit)) {
    const std::string& data = source.spool.front();
    send_({.kind = FrameKind::data, .channel = id_, .stream = stream, .payload = data});
    source.credit -= static_cast<int64_t>(data.size());
    source.spooled_bytes -= data.size();
    source.spool.pop_front();
  }
  if (source.spool.empty() && source.close_when_sent) {
    source.close_when_sent = false;
    send_({.kind = FrameKind::close, .channel = id_, .stream = stream});
  }
}

void Channel::read_attached() {
  if (!attached_) return;
  const bool closed = read_some(attached_.get(), from_attached_) == ReadOutcome::closed;
  while (const auto line = take_line(from_attached_)) {
    const auto number = static_cast<int>(parse_integer(*line).value_or(0));
    if (group_ == 0) {
      group_ = number;
      send_({.kind = FrameKind::started, .channel = id_, .value = group_});
      continue;
    }
    exited(number);
    // A launcher that learns of a bad end kills the other ranks at once. So it is kept waiting.
    const bool ends_job = request_.is_rank && (number != 0 || signalled_);
    if (!ends_job) attached_.close();
  }
  if (!closed) return;
  attached_.close();
  if (!has_exited_) exited(-SIGKILL);
}

// What the process wrote goes first, credit or not. A stray child may write more later.
void Channel::exited(int status) {
  pid_ = 0;
  has_exited_ = true;
  if (!request_.is_rank) group_ = 0;
  for (const Stream stream : kOutbound) {
    int waiting = 0;
    if (pipe(stream).fd) ioctl(pipe(stream).fd.get(), FIONREAD, &waiting);
    for (auto left = static_cast<size_t>(waiting); left > 0;) {
      const size_t count = read_outbound(stream, left);
      if (count == 0) break;
      left -= count;
    }
    send_spool(stream, false);
  }
  send_({.kind = FrameKind::exit, .channel = id_, .value = status});
}

}  // namespace allclear
