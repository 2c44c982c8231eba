#pragma once

namespace allclear {

// Among a finding's fixes, it stands between `allclear fix` and the commands that would do the same.
inline constexpr const char* kOrByHand = "Or by hand:";

}  // namespace allclear
