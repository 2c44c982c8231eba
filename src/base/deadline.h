#pragma once

#include <algorithm>
#include <ctime>
#include <limits>

namespace allclear {

// The time that this process has spent stopped, as by Ctrl-Z. It counts against no deadline.
inline double seconds_suspended = 0;

// Seconds on a clock that never jumps. All durations in the project are seconds.
inline double now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9 - seconds_suspended;
}

class Deadline {
 public:
  static Deadline in(double seconds) { return Deadline(now() + seconds); }
  static Deadline never() { return Deadline(std::numeric_limits<double>::infinity()); }

  [[nodiscard]] bool passed() const { return now() >= at_; }
  [[nodiscard]] Deadline or_sooner(Deadline other) const { return Deadline(std::min(at_, other.at_)); }
  // For poll(): rounded up, and at most an hour so that it fits an int.
  [[nodiscard]] int milliseconds_left() const {
    return static_cast<int>(std::clamp((at_ - now()) * 1000 + 0.999, 0.0, 3.6e6));
  }

 private:
  explicit Deadline(double at) : at_(at) {}
  double at_;
};

}  // namespace allclear
