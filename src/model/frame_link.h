#pragma once

#include <deque>

#include "base/descriptor.h"
#include "model/protocol.h"

namespace allclear {

// One end of the frames between a controller and an agent. It keeps each frame until the other end has
// confirmed it, so that over any number of logins every frame arrives once, and in order.
class FrameLink {
 public:
  void send(const Frame& frame);
  void send_heartbeat();
  // The bytes that wait for the current login.
  WriteQueue& outbox() { return outbox_; }

  // As in FrameReader.
  std::string& buffer() { return inbox_.buffer(); }
  Result<std::optional<Frame>> next();

  // A new login replaces the old, and what was under way on that is dropped. Both ends must call this.
  void restart();

 private:
  Status confirm(uint32_t arrived);

  FrameReader inbox_;
  WriteQueue outbox_;
  std::deque<std::string> unconfirmed_;
  uint32_t confirmed_ = 0;  // The counts wrap around.
  uint32_t received_ = 0;
  size_t bytes_since_heartbeat_ = 0;
  bool awaits_resume_ = false;
};

}  // namespace allclear
