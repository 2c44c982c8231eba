#pragma once

#include <string>

namespace allclear {

inline constexpr const char* kRejoinTicket = "rejoin";

// Joins a new login, on stdin and stdout, to the agent that listens on `socket_name` and has lost its own.
// If that agent has gone, it tells the controller so. Returns the status to exit with.
int rejoin_agent(const std::string& socket_name);

}  // namespace allclear
