#include "job/look_schedule.h"

namespace allclear {

std::optional<Occasion> LookSchedule::take(double running, double silent) {
  if (silent < kFirstSilence) next_silence_ = kFirstSilence;
  const bool is_overdue = running - last_look_ >= kLongestInterval;
  // A job that prints every quarter of a minute would otherwise be looked into as often.
  const bool is_too_soon = last_look_ > 0 && next_silence_ == kFirstSilence && silent < 2 * kFirstSilence;
  if (!is_overdue && (silent < next_silence_ || is_too_soon)) return std::nullopt;
  last_look_ = running;
  if (silent < kFirstSilence) return Occasion::routine;
  next_silence_ = 2 * silent;
  if (silent < 2 * kFirstSilence) return Occasion::brief_silence;
  return silent < kLongSilence ? Occasion::silence : Occasion::long_silence;
}

}  // namespace allclear
