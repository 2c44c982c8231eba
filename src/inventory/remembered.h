#pragma once

#include "inventory/hosts.h"

// The hosts that `setup` has stored, as an ordinary hostfile in the user's configuration directory.
namespace allclear {

std::string remembered_hosts_path();

// None if there is no such file.
Result<Hosts> read_remembered_hosts();
// As they would be typed, for completion. None if the file is absent or bad.
Strings remembered_host_arguments();

Status remember_hosts(const Hosts& hosts);
Status forget_hosts();

}  // namespace allclear
