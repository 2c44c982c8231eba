#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace allclear {

// How many the interface has sent and received, of all priorities. Only its driver's own statistics, those
// of `ethtool -S`, tell. None if they have no such counter.
std::optional<int64_t> read_pause_frames(const std::string& interface);

}  // namespace allclear
