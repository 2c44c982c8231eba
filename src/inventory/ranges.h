#pragma once

#include "base/result.h"
#include "base/text.h"

namespace allclear {

inline constexpr size_t kMaxHosts = 65536;
inline constexpr size_t kLongestHostName = 253;

// Splits at commas and blanks outside brackets.
Result<Strings> split_host_list(std::string_view list);
// gpu[08-10,15]-ib gives gpu08-ib, gpu09-ib, gpu10-ib and gpu15-ib. Several brackets multiply.
Result<Strings> expand_ranges(std::string_view pattern);
// The reverse, for neighbours in the list: node1, node2, node3 and node5 give node[1-3,5].
Strings fold_ranges(const Strings& names);

}  // namespace allclear
