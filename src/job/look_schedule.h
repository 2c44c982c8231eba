#pragma once

#include <functional>
#include <optional>

#include "base/deadline.h"
#include "base/text.h"

namespace allclear {

// Why a job is looked into.
enum class Occasion {
  routine,        // Some rank may go on printing while the job hangs.
  brief_silence,  // Only worth a word if a library's timeout is about to end the job.
  silence,
  long_silence,  // Even a guess is worth a word now.
  stall,         // The job is about to be ended for its silence.
};

// Returns the lines to show, if any. It must call `is_wanted` while it waits, and give up once that is false.
using LookIntoJob = std::function<Strings(Occasion, const std::function<bool()>& is_wanted)>;

// When to look into a job: at growing intervals while it is silent, and often enough to come before the ten
// minutes after which PyTorch ends one that hangs.
class LookSchedule {
 public:
  // `running` and `silent` are seconds. An occasion is returned once.
  std::optional<Occasion> take(double running, double silent);

 private:
  static constexpr double kFirstSilence = 10;
  static constexpr double kLongSilence = 120;
  static constexpr double kLongestInterval = 240;

  double last_look_ = 0;
  double next_silence_ = kFirstSilence;
};

}  // namespace allclear
