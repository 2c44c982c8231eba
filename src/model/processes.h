#pragma once

#include <cstdint>

#include "base/text.h"
#include "model/codec.h"
#include "model/names.h"

namespace allclear {

// The variable that all processes started by an agent inherit: its pid and start time.
inline constexpr const char* kAgentMark = "ALLCLEAR_AGENT";

enum class ProcessRole {
  rank,      // It bears the variables that a launcher gives its ranks.
  daemon,    // A launcher's helper on a node: orted, prted, hydra_pmi_proxy.
  launcher,  // mpirun or torchrun itself.
  other
};
constexpr auto names_of(ProcessRole) { return std::array{"rank", "daemon", "launcher", "other"}; }

enum class LauncherState { alive, gone, unknown };
constexpr auto names_of(LauncherState) { return std::array{"alive", "gone", "unknown"}; }

// A process that is part of a job, or holds something that a job needs.
struct JobProcess {
  int pid = 0;
  int64_t start_ticks = 0;
  std::string user;
  std::string name;  // Of the executable. Arguments may hold secrets, and are never recorded.
  double age_seconds = 0;
  double cpu_share = 0;  // Of one core, over its life.
  Strings devices;
  std::vector<int> ports;
  Strings shared_memory;  // Its own files in /dev/shm.

  ProcessRole role = ProcessRole::other;
  std::string launcher;  // "Open MPI", "torchrun"...
  LauncherState launcher_state = LauncherState::unknown;
  std::string evidence;          // For that state.
  bool serves_sessions = false;  // A display server, sshd, tmux or the like, or allclear at work.
  bool named = false;            // The user asked for this executable.
  Strings matches;               // By which of the names.
  bool detached = false;         // It was meant to outlive its launcher, and is in no dead job's way.
  ALLCLEAR_FIELDS(pid, start_ticks, user, name, age_seconds, cpu_share, devices, ports, shared_memory, role,
                  launcher, launcher_state, evidence, serves_sessions, named, matches, detached)
};

struct ProcessSurvey {
  std::vector<JobProcess> processes;
  int unreadable = 0;  // Other users' processes, whose variables and devices only root can see.
  ALLCLEAR_FIELDS(processes, unreadable)
};

}  // namespace allclear
