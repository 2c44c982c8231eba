#include "clock.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>

namespace {

constexpr int64_t kBillion = 1'000'000'000;
// So that a loop that only watches the clock ends.
constexpr int64_t kNanosecondsPerLook = 10;

int64_t stopped_at = 0;

}  // namespace

void elapse(double seconds) {
  if (stopped_at == 0) {
    timespec time{};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    stopped_at = time.tv_sec * kBillion + time.tv_nsec;
  }
  stopped_at += static_cast<int64_t>(seconds * kBillion);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's are reserved ones.
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (clock != CLOCK_MONOTONIC || stopped_at == 0)
    return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  stopped_at += kNanosecondsPerLook;
  *time = {stopped_at / kBillion, stopped_at % kBillion};
  return 0;
}
