#include "report/progress.h"

#include <unistd.h>

#include <utility>

#include "base/descriptor.h"
#include "base/environment.h"

namespace allclear {
namespace {

constexpr double kLongSeconds = 2;
constexpr size_t kRoomForClock = 16;

}  // namespace

Progress::Progress()
    : terminal_(isatty(STDERR_FILENO) == 1 && get_variable("TERM") != "dumb"),
      look_(Look::of(STDERR_FILENO)) {}

void Progress::show(const std::string& activity) {
  if (std::exchange(activity_, activity) != activity) since_ = now();
  const double seconds = now() - since_;
  if (!terminal_) {
    if (activity.empty() || seconds < kLongSeconds || shown_ == activity) return;
    shown_ = activity;
    (void)write_all(STDERR_FILENO, fmt::format("allclear: {}...\n", printable(activity)));
    return;
  }
  const std::string clock = seconds < kLongSeconds ? "" : fmt::format(" {} s", static_cast<int>(seconds));
  const std::string line =
      activity.empty()
          ? ""
          : fmt::format("  {}...{}", printable(activity.substr(0, look_.width - kRoomForClock)), clock);
  if (line == shown_) return;
  // Spaces instead of an escape sequence, which NO_COLOR users may not want either.
  const std::string blank(shown_.size(), ' ');
  shown_ = line;
  (void)write_all(STDERR_FILENO, "\r" + blank + "\r" + line);
}

}  // namespace allclear
