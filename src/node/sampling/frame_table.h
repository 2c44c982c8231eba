#pragma once

#include <map>

#include "model/inspection.h"

namespace allclear {

// Numbers the frames of one process, so that each is stored once.
class FrameTable {
 public:
  size_t id_of(const CodeFrame& frame) {
    const auto [entry, is_new] = ids_.emplace(frame, frames_.size());
    if (is_new) frames_.push_back(frame);
    return entry->second;
  }

  [[nodiscard]] const std::vector<CodeFrame>& frames() const { return frames_; }

 private:
  std::map<CodeFrame, size_t> ids_;
  std::vector<CodeFrame> frames_;
};

}  // namespace allclear
