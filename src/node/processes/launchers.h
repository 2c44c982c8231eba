#pragma once

#include "model/processes.h"
#include "node/processes/process_details.h"

namespace allclear {

struct Lineage {
  ProcessRole role = ProcessRole::other;
  std::string launcher;
  LauncherState state = LauncherState::unknown;
  std::string evidence;
  // Of a rank whose launcher has gone: which job it was of, and whether it was meant to outlive that.
  std::string job;
  bool detached = false;
};

// Finds which launcher started each process, and whether that is still there. Having parent 1, a RANK
// variable or a device proves nothing: `nohup python train.py` and a live orted look like that. The state is
// `gone` only for a process with a launcher's own marks, and only where nothing that could be its launcher
// remains.
class LauncherTracer {
 public:
  LauncherTracer(const std::map<pid_t, ProcessDetails>& processes,
                 const std::map<std::string, TcpTable>& tables, std::string own_pid_namespace);

  [[nodiscard]] Lineage trace(const ProcessDetails& process) const;

 private:
  struct Marks;
  static std::optional<Marks> marks_of(const ProcessDetails& process);

  [[nodiscard]] std::optional<Lineage> trace_own_agent(const ProcessDetails& process) const;
  [[nodiscard]] Lineage trace_rank(const ProcessDetails& process, const Marks& marks) const;
  [[nodiscard]] bool is_detached(const ProcessDetails& process, const Marks& marks) const;
  [[nodiscard]] const ProcessDetails* starter_of(const ProcessDetails& process, const Marks& marks) const;
  [[nodiscard]] std::optional<bool> server_listens(const ProcessDetails& process) const;
  [[nodiscard]] const ProcessDetails* possible_launcher(const ProcessDetails& orphan,
                                                        const Marks& marks) const;

  const std::map<pid_t, ProcessDetails>& processes_;
  const std::map<std::string, TcpTable>& tables_;
  std::string own_pid_namespace_;
};

// One of Ray's daemons, helpers or workers. A script that uses Ray is none.
bool is_part_of_ray(const ProcessDetails& process);

// A display server, sshd, a terminal multiplexer: what people's sessions depend on.
bool serves_sessions(const ProcessDetails& process);

}  // namespace allclear
