#pragma once

#include <sys/types.h>

#include <string>

#include "base/text.h"

namespace allclear {

// In a subreaper, the descendants include whatever forked twice or called setsid.
// Returns how many live ones there are. Signal 0 only counts.
int signal_descendants(int signal);
// The names of the live ones that are in none of these process groups, each name once.
Strings names_outside_groups(const std::vector<pid_t>& groups);

// To those in a process group whose leader is no child of ours, so that its number may have been reused.
void signal_group(pid_t group, int signal);

// Whether one in that group has a pipe with unread bytes as its stdin. `ignored_pipe` is named as in /proc.
bool has_unread_pipe(pid_t group, const std::string& ignored_pipe);

// SIGTERM, so that launchers remove their files; after the grace, or a moment, SIGKILL until none is left.
void end_descendants(double grace_seconds);

}  // namespace allclear
