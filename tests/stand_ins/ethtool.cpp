// The statistics of a card's driver, after linux/ethtool.h, for the interfaces whose directory in sysfs has
// our file `pauses`. It works where this library is preloaded.
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdarg>
#include <cstring>

#include "setting.h"

namespace {

constexpr std::array kNames = {"rx_packets", "rx_prio3_pause", "rx_prio3_pause_duration"};

bool answer(const ifreq& request) {
  const std::string pauses = read_line("/sys/class/net/" + std::string(request.ifr_name) + "/pauses");
  if (pauses.empty()) return false;
  uint32_t command = 0;
  std::memcpy(&command, request.ifr_data, sizeof command);
  if (command == ETHTOOL_GSSET_INFO) {
    const uint32_t count = kNames.size();
    std::memcpy(request.ifr_data + sizeof(ethtool_sset_info), &count, sizeof count);
  } else if (command == ETHTOOL_GSTRINGS) {
    for (size_t i = 0; i < kNames.size(); ++i)
      give_text(request.ifr_data + sizeof(ethtool_gstrings) + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN,
                kNames[i]);
  } else if (command == ETHTOOL_GSTATS) {
    const int64_t count = std::stoll(pauses);
    const std::array<int64_t, kNames.size()> values = {7 * count, count, 100 * count};
    std::memcpy(request.ifr_data + sizeof(ethtool_stats), values.data(), sizeof values);
  } else {
    return false;
  }
  return true;
}

}  // namespace

extern "C" int ioctl(int descriptor, unsigned long operation, ...) noexcept {
  va_list arguments;
  va_start(arguments, operation);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  if (operation == SIOCETHTOOL && answer(*static_cast<ifreq*>(argument))) return 0;
  return static_cast<int>(syscall(SYS_ioctl, descriptor, operation, argument));
}
