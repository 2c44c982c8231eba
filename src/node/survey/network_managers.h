#pragma once

#include "base/process_table.h"
#include "model/administration.h"

namespace allclear {

// The ports of NetworkManager and systemd-networkd, if they are among `processes`.
std::vector<ManagedPort> survey_managed_ports(const std::vector<ProcessEntry>& processes);

}  // namespace allclear
