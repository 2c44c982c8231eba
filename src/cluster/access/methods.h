#pragma once

#include "cluster/access/access.h"

namespace allclear {

// One way to get a shell on a host. access.cpp lists them in the order in which they are offered a host.
struct AccessMethod {
  bool (*applies_to)(const Host& host) = nullptr;  // ssh has none: it gets the hosts that no other takes.
  // Its stdin and stdout become those of a POSIX shell there.
  Command (*shell)(const Host& host, const Timeouts& timeouts);
  // Whether a job's login may outlive a controller that was killed, to carry the farewell to the agent.
  bool outlives_controller = true;
  // Whether SSH_CONNECTION on the node describes this login. Otherwise it would tell of the user's own.
  bool sets_ssh_connection = false;
};

// The address and the port, in the form that both ssh and ssh-copy-id take.
Strings ssh_destination_options(const Host& host);

extern const AccessMethod kKubectlAccess;
extern const AccessMethod kExecAccess;
extern const AccessMethod kSrunAccess;
extern const AccessMethod kLocalAccess;
extern const AccessMethod kSshAccess;

}  // namespace allclear
