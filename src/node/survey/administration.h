#pragma once

#include "base/environment.h"
#include "base/result.h"
#include "model/facts.h"

namespace allclear {

// Where the tools of an administrator are, which a user's PATH often lacks.
inline constexpr const char* kSystemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// Which tools rule this node's network, and what is using it.
Administration survey_administration(const Environment& environment);

// From the output of `nft list chains`.
std::vector<FilterChain> parse_chains(std::string_view text);
// From /proc/mounts.
std::vector<NetworkUse> network_mounts(std::string_view mounts);
// Of NVMe over fabrics, and of iSCSI.
std::vector<NetworkUse> network_disks(const std::string& root);

}  // namespace allclear
