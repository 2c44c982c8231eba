#include "model/frame_link.h"

namespace allclear {
namespace {

// A fast stream is confirmed this often, so that its sender keeps little.
constexpr size_t kBytesPerConfirmation = size_t{1} << 20;

// The others belong to one login, and are neither counted nor repeated.
bool is_counted(FrameKind kind) {
  return kind != FrameKind::heartbeat && kind != FrameKind::resume && kind != FrameKind::farewell;
}

}  // namespace

void FrameLink::send(const Frame& frame) {
  std::string bytes = frame_header(frame);
  bytes += frame.payload;
  if (!is_counted(frame.kind)) return outbox_.push(bytes);
  if (!awaits_resume_) outbox_.push(bytes);
  unconfirmed_.push_back(std::move(bytes));
}

void FrameLink::send_heartbeat() {
  bytes_since_heartbeat_ = 0;
  send({.kind = FrameKind::heartbeat, .value = static_cast<int32_t>(received_)});
}

Status FrameLink::confirm(uint32_t arrived) {
  const uint32_t newly_confirmed = arrived - confirmed_;
  if (newly_confirmed > unconfirmed_.size()) return Error{"it confirmed frames that were never sent"};
  unconfirmed_.erase(unconfirmed_.begin(), unconfirmed_.begin() + newly_confirmed);
  confirmed_ = arrived;
  return Done{};
}

Result<std::optional<Frame>> FrameLink::next() {
  auto result = inbox_.next();
  if (!result || !*result) return result;
  const Frame& frame = **result;
  if (is_counted(frame.kind)) {
    ++received_;
    bytes_since_heartbeat_ += frame.payload.size();
    if (bytes_since_heartbeat_ >= kBytesPerConfirmation) send_heartbeat();
    return result;
  }
  if (frame.kind == FrameKind::farewell) return result;
  const Status confirmed = confirm(static_cast<uint32_t>(frame.value));
  if (!confirmed) return confirmed.error();
  if (frame.kind == FrameKind::resume && awaits_resume_) {
    awaits_resume_ = false;
    for (const std::string& bytes : unconfirmed_) outbox_.push(bytes);
  }
  return result;
}

void FrameLink::restart() {
  inbox_ = {};
  outbox_ = {};
  awaits_resume_ = true;
  send({.kind = FrameKind::resume, .value = static_cast<int32_t>(received_)});
}

}  // namespace allclear
