#include "node/survey/pause_frames.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <vector>

#include "base/descriptor.h"
#include "base/lists.h"

namespace allclear {
namespace {

// Of Mellanox (rx_prio3_pause, tx_pause_ctrl_phy) and of Broadcom (rx_pfc_frames, tx_pause_frames).
constexpr std::array kPauseEndings = {"_pause", "_pause_ctrl_phy", "_pfc_frames", "_pause_frames"};
// The kernel writes as many as the driver has by then, whatever the request says.
constexpr size_t kSpareCounters = 4096;

// Each request is a header, which the answer follows. Empty if the driver refuses.
template <typename Header>
std::string ask_ethtool(const std::string& interface, const Header& header, size_t answer_bytes) {
  std::string buffer(sizeof header + answer_bytes, '\0');
  std::memcpy(buffer.data(), &header, sizeof header);
  ifreq request{};
  interface.copy(request.ifr_name, sizeof request.ifr_name - 1);
  request.ifr_data = buffer.data();
  const Descriptor any_socket(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (ioctl(any_socket.get(), SIOCETHTOOL, &request) != 0) return "";
  return buffer.substr(sizeof header);
}

}  // namespace

std::optional<int64_t> read_pause_frames(const std::string& interface) {
  uint32_t count = 0;
  const ethtool_sset_info sizes{.cmd = ETHTOOL_GSSET_INFO, .sset_mask = uint64_t{1} << ETH_SS_STATS};
  ask_ethtool(interface, sizes, sizeof count).copy(reinterpret_cast<char*>(&count), sizeof count);
  if (count == 0) return std::nullopt;
  const size_t room = count + kSpareCounters;
  const ethtool_gstrings names_wanted{.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS, .len = count};
  const std::string names = ask_ethtool(interface, names_wanted, room * ETH_GSTRING_LEN);
  const ethtool_stats values_wanted{.cmd = ETHTOOL_GSTATS, .n_stats = count};
  const std::string values = ask_ethtool(interface, values_wanted, room * sizeof(int64_t));
  if (names.empty() || values.empty()) return std::nullopt;

  std::optional<int64_t> frames;
  for (size_t i = 0; i < count; ++i) {
    const char* start = &names[i * ETH_GSTRING_LEN];
    const std::string_view name(start, strnlen(start, ETH_GSTRING_LEN));
    if (!any(kPauseEndings, [&](const char* ending) { return name.ends_with(ending); })) continue;
    int64_t value = 0;
    std::memcpy(&value, &values[i * sizeof value], sizeof value);
    frames = frames.value_or(0) + value;
  }
  return frames;
}

}  // namespace allclear
