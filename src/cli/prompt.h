#pragma once

#include "cluster/cluster.h"

namespace allclear {

// Questions to the user. The agents get their heartbeats meanwhile.

// On stdin, if that is a terminal. Anything but yes is no.
bool confirm(Cluster& cluster, const std::string& question);
// The same before there are any agents.
bool confirm(const std::string& question);

// On the terminal, without echo. None if there is no terminal.
std::optional<std::string> ask_sudo_password(Cluster& cluster, const std::string& node);

}  // namespace allclear
