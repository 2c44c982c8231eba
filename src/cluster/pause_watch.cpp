#include "cluster/pause_watch.h"

#include "base/deadline.h"

namespace allclear {
namespace {

constexpr double kShortestPauseSeconds = 1.5;

double read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

}  // namespace

void PauseWatch::restart() {
  uptime_ = read_clock(CLOCK_BOOTTIME);
  awake_time_ = read_clock(CLOCK_MONOTONIC);
  cpu_time_ = read_clock(CLOCK_THREAD_CPUTIME_ID);
}

double PauseWatch::look() {
  const PauseWatch before = *this;
  restart();
  const double worked = cpu_time_ - before.cpu_time_;
  const double pause = uptime_ - before.uptime_ - worked;
  if (pause < kShortestPauseSeconds) return 0;
  seconds_suspended += std::max(awake_time_ - before.awake_time_ - worked, 0.0);
  return pause;
}

}  // namespace allclear
