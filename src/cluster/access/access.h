#pragma once

#include "base/process.h"
#include "model/host.h"

namespace allclear {

// How long logins are waited for, and how they are made.
struct Timeouts {
  double connect_seconds = 10;
  double silence_seconds = 10;  // After this long without a byte, a node is lost.
  bool fresh_login = false;     // Not through a connection that ssh shares.
  // For `run`: the silence once the job has started, and its ranks' time between SIGTERM and SIGKILL.
  std::optional<double> job_silence_seconds;
  double grace_seconds = 0;
};

// Whether the agent can be a child of this process.
bool needs_no_shell(const Host& host);

bool uses_ssh(const Host& host);

// With the host's name for {host}. No name means anything to a shell.
std::string with_host(const std::string& text, const Host& host);
// The command of --exec, with a shell to run.
std::string exec_line(const Host& host);

// A command whose stdin and stdout are those of a POSIX shell on the host.
Command shell_command(const Host& host, const Timeouts& timeouts);

}  // namespace allclear
