#pragma once

#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "model/host.h"

namespace allclear {

using Hosts = std::vector<Host>;

// On the command line, name:N is an ssh port. In a hostfile it counts slots, as it does for MPICH.
enum class AfterColon { ssh_port, slots };

// `[user@]name[:N]` or `pod/name` items, split by commas or blanks. Every name and user that comes out is
// harmless as an argument of ssh and in a shell.
Result<Hosts> parse_host_list(std::string_view list, AfterColon meaning);
Result<Hosts> parse_host_arguments(const Strings& arguments);

Status check_user_name(std::string_view user);
Result<int> parse_ssh_port(std::string_view text);
Result<int> parse_slots(std::string_view text);

// Keeps the first of hosts that are written alike. Their slots add up, and a bare mention counts as one.
Hosts merge_repeats(const Hosts& hosts);

}  // namespace allclear
