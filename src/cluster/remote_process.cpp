#include "cluster/remote_process.h"

#include "cluster/connection.h"

namespace allclear {
namespace {

constexpr size_t kMaxMessageBytes = size_t{64} << 20;
constexpr size_t kMaxUnreadMessages = 16384;

}  // namespace

RemoteProcess::RemoteProcess(Connection& connection, const SpawnRequest& request)
    : connection_(connection), channel_(connection.enrol(this)) {
  const std::string payload = encode(request);
  connection_.send({.kind = FrameKind::spawn, .channel = channel_, .payload = payload});
}

RemoteProcess::~RemoteProcess() {
  connection_.send({.kind = FrameKind::release, .channel = channel_});
  connection_.withdraw(channel_);
}

void RemoteProcess::acknowledge(Stream stream, size_t bytes) {
  connection_.send({.kind = FrameKind::credit,
                    .channel = channel_,
                    .stream = stream,
                    .value = static_cast<int32_t>(bytes)});
}

void RemoteProcess::write(Stream stream, std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at += kWindowBytes) {
    connection_.send({.kind = FrameKind::data,
                      .channel = channel_,
                      .stream = stream,
                      .payload = bytes.substr(at, kWindowBytes)});
  }
}

void RemoteProcess::write_input(std::string_view bytes) {
  input_under_way_ += static_cast<int64_t>(bytes.size());
  write(Stream::input, bytes);
}

void RemoteProcess::close_input() {
  input_open_ = false;
  connection_.send({.kind = FrameKind::close, .channel = channel_, .stream = Stream::input});
}

void RemoteProcess::signal(int number) {
  connection_.send({.kind = FrameKind::signal, .channel = channel_, .value = number});
}

bool RemoteProcess::is_lost() const { return connection_.is_over(); }

bool RemoteProcess::ended() const { return status_ || is_lost(); }

std::string RemoteProcess::describe_end() const {
  if (!status_) return connection_.is_over() ? "its node was lost" : "it gave no answer in time";
  const Strings lines = output_.lines();
  return "it " + describe_status(*status_) + (lines.empty() ? "" : ": " + lines.back());
}

Result<std::string> RemoteProcess::take_message() {
  if (messages_.empty()) return Error{describe_end()};
  std::string message = std::move(messages_.front());
  messages_.pop_front();
  return message;
}

bool RemoteProcess::handle(const Frame& frame) {
  if (frame.kind == FrameKind::started) pid_ = frame.value;
  if (frame.kind == FrameKind::exit) status_ = frame.value;
  if (frame.kind == FrameKind::remains) remains_ = static_cast<Remains>(frame.value);
  if (frame.kind == FrameKind::close && frame.stream != Stream::control) ++closed_outputs_;
  if (frame.kind == FrameKind::credit) input_under_way_ -= frame.value;
  if (frame.kind != FrameKind::data) return true;
  if (frame.stream != Stream::control && on_output) {
    on_output(frame.stream, frame.payload);
    return true;
  }
  acknowledge(frame.stream, frame.payload.size());
  if (frame.stream != Stream::control) {
    output_.add(frame.payload);
    return true;
  }
  partial_message_ += frame.payload;
  while (auto line = take_line(partial_message_)) messages_.push_back(std::move(*line));
  return partial_message_.size() <= kMaxMessageBytes && messages_.size() <= kMaxUnreadMessages;
}

}  // namespace allclear
