#include "schedule/repeats.h"

namespace allclear {

bool deserves_repeat(const LinkTrial& trial) {
  if (trial.pinned || trial.packet_bytes > 0) return false;
  return trial.stalled || trial.timed_out;
}

bool deserves_repeat(const RdmaTrial& trial) {
  if (trial.error.empty() || trial.wrong > 0 || trial.path_mtu > 0) return false;
  return !trial.failed_on || trial.timed_out();
}

}  // namespace allclear
