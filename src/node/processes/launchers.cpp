#include "node/processes/launchers.h"

#include <unistd.h>

#include <span>

#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

constexpr const char* kPmix = "Open MPI or Slurm";
constexpr const char* kPmi = "MPICH or Slurm";
constexpr const char* kTorch = "torchrun";

constexpr std::array kDaemons = {"orted", "prted", "hydra_pmi_proxy"};
constexpr std::array kPmixLaunchers = {"orterun", "prterun", "prte",  "mpirun",
                                       "mpiexec", "orted",   "prted", "slurmstepd"};
constexpr std::array kPmiLaunchers = {"mpiexec.hydra", "mpiexec", "mpirun", "hydra_pmi_proxy", "slurmstepd"};
constexpr std::array kRayDaemons = {"raylet", "gcs_server"};
// They take in orphans, and start no ranks.
constexpr std::array kAdopters = {"systemd",         "init",  "tini", "docker-init", "dumb-init",
                                  "containerd-shim", "conmon"};
constexpr std::array kSessionServers = {
    "Xorg",         "X",    "Xwayland", "Xvfb",   "Xvnc",        "Xtigervnc", "gnome-shell", "kwin_x11",
    "kwin_wayland", "sway", "weston",   "gdm",    "gdm3",        "sddm",      "lightdm",     "sshd",
    "sshd-session", "tmux", "screen",   "SCREEN", "mosh-server", "systemd"};
// A daemon needs a moment to connect to its launcher.
constexpr double kSettleSeconds = 3;
constexpr size_t kDeepestAncestry = 1000;

template <typename Names>
bool is_one_of(const ProcessDetails& process, const Names& names) {
  return has(names, process.executable) || has(names, process.entry.name);
}

bool adopts_orphans(const ProcessDetails& process) {
  return process.entry.pid == 1 || is_one_of(process, kAdopters);
}

bool is_torchrun(const ProcessDetails& process) {
  constexpr std::array kNames = {"torchrun", "torch.distributed.run", "torch.distributed.launch",
                                 "accelerate", "deepspeed"};
  constexpr size_t kLeadingWords = 5;  // The interpreter, its options, and the script or module.
  const auto leading = std::span(process.arguments).first(std::min(process.arguments.size(), kLeadingWords));
  return process.executable.starts_with("python") &&
         any(leading, [&](const std::string& word) { return has(kNames, base_name(word)); });
}

bool could_launch(const ProcessDetails& process, std::string_view launcher) {
  if (launcher == kTorch) return is_torchrun(process);
  return launcher == kPmix ? is_one_of(process, kPmixLaunchers) : is_one_of(process, kPmiLaunchers);
}

std::string named(const ProcessDetails& process) {
  return fmt::format("{} (pid {})", process.executable, process.entry.pid);
}

// The port at the end of "...;tcp://10.0.0.1:5555" or "node1:5555".
int port_at_end(std::string_view address) {
  const std::string_view tail = address.substr(address.rfind(':') + 1);
  return static_cast<int>(parse_integer(tail.substr(0, tail.find_first_not_of("0123456789"))).value_or(0));
}

// Hydra forks the proxy of its own node, and talks to it over a socket pair instead of TCP.
Lineage trace_forked_proxy(const ProcessDetails& proxy, const std::map<pid_t, ProcessDetails>& processes) {
  const auto conclude = [](LauncherState state, const std::string& evidence) {
    return Lineage{ProcessRole::daemon, "MPICH", state, evidence};
  };
  const auto parent = processes.find(proxy.entry.parent);
  if (parent == processes.end())
    return conclude(LauncherState::unknown, "its parent can't be seen from here");
  if (adopts_orphans(parent->second) && !could_launch(parent->second, kPmi))
    return conclude(LauncherState::gone, "the launcher that started it has gone");
  return conclude(LauncherState::alive, named(parent->second) + ", which started it, is running");
}

// A daemon is told its launcher's address on the command line, and keeps one connection to it or to another
// daemon. If the launcher's machine lost power, that connection still looks open, and so nothing is proved.
Lineage trace_connection(const ProcessDetails& daemon) {
  Lineage lineage{.role = ProcessRole::daemon,
                  .launcher = daemon.executable.starts_with("hydra") ? "MPICH" : "Open MPI"};
  int port = 0;
  for (size_t i = 0; i + 1 < daemon.arguments.size(); ++i) {
    if (daemon.arguments[i].ends_with("hnp_uri") || daemon.arguments[i] == "--control-port")
      port = port_at_end(daemon.arguments[i + 1]);
  }
  const TcpSocket* link = first(daemon.sockets, [&](const TcpSocket& socket) {
    return socket.state == TcpSocket::State::connected &&
           (socket.remote_port == port || !socket.remote.is_loopback());
  });
  const bool saw_it_close = any(daemon.sockets, [&](const TcpSocket& socket) {
    return socket.state == TcpSocket::State::closed && socket.remote_port == port;
  });
  if (link != nullptr) {
    lineage.state = LauncherState::alive;
    lineage.evidence = fmt::format("it is connected to its launcher at {}", link->remote.text());
  } else if (port != 0 && daemon.readable &&
             (saw_it_close || seconds_since_start(daemon.entry) > kSettleSeconds)) {
    lineage.state = LauncherState::gone;
    lineage.evidence = "its connection to the launcher has closed";
  } else {
    lineage.evidence = "its connection to a launcher can't be seen";
  }
  return lineage;
}

Lineage trace_daemon(const ProcessDetails& daemon, const std::map<pid_t, ProcessDetails>& processes) {
  if (daemon.environment.contains("HYDI_CONTROL_FD")) return trace_forked_proxy(daemon, processes);
  Lineage lineage = trace_connection(daemon);
  if (lineage.state != LauncherState::gone) return lineage;
  // Open MPI 5's daemon forks, and only the child connects. The job ends with either.
  for (const auto& [pid, child] : processes) {
    if (child.entry.parent != daemon.entry.pid || !is_one_of(child, kDaemons)) continue;
    if (Lineage own = trace_connection(child); own.state != LauncherState::gone) return own;
  }
  return lineage;
}

}  // namespace

// What only a launcher gives its ranks. People export a rank's number by hand, so that alone is no mark.
struct LauncherTracer::Marks {
  std::string launcher;
  std::string job;     // The same for all processes of one job, or at least of one rank.
  std::string socket;  // Hydra's, which tells two jobs apart where the process still has it.

  [[nodiscard]] bool could_be(const std::optional<Marks>& other) const {
    return other && launcher == other->launcher && job == other->job &&
           (socket.empty() || other->socket.empty() || socket == other->socket);
  }
};

// The innermost launcher comes first: mpirun may start torchrun, but not the other way round.
std::optional<LauncherTracer::Marks> LauncherTracer::marks_of(const ProcessDetails& process) {
  const auto set = [&](const char* name) { return process.environment.contains(name); };
  const auto value = [&](const char* name) { return value_in(process.environment, name); };
  if (set("TORCHELASTIC_RUN_ID") && set("TORCHELASTIC_ERROR_FILE")) {
    const std::string attempt = directory_of(directory_of(value("TORCHELASTIC_ERROR_FILE")));
    return Marks{kTorch, join({value("TORCHELASTIC_RUN_ID"), value("MASTER_PORT"), attempt}, " "), ""};
  }
  if ((set("PMIX_RANK") && set("PMIX_NAMESPACE")) ||
      (set("OMPI_COMM_WORLD_RANK") && set("OMPI_MCA_ess_base_jobid"))) {
    return Marks{kPmix, value("PMIX_NAMESPACE") + " " + value("OMPI_MCA_ess_base_jobid"), ""};
  }
  const bool has_pmi_server = set("PMI_FD") || set("PMI_PORT");
  if (!has_pmi_server || (!set("PMI_RANK") && !set("PMI_ID"))) return std::nullopt;
  const auto held = process.open_files.find(static_cast<int>(parse_integer(value("PMI_FD")).value_or(-1)));
  const bool is_socket = held != process.open_files.end() && held->second.starts_with("socket:");
  return Marks{kPmi, join({value("PMI_RANK"), value("PMI_SIZE"), value("PMI_JOBID")}, " "),
               is_socket ? held->second : ""};
}

bool is_part_of_ray(const ProcessDetails& process) {
  const Strings& words = process.arguments;
  if (is_one_of(process, kRayDaemons) || (!words.empty() && words[0].starts_with("ray::"))) return true;
  if (!process.executable.starts_with("python") || words.size() < 3) return false;
  const std::string& script = words[1] == "-u" ? words[2] : words[1];
  return contains(script, "-packages/ray/") || words[2] == "ray.util.client.server";
}

bool serves_sessions(const ProcessDetails& process) { return is_one_of(process, kSessionServers); }

LauncherTracer::LauncherTracer(const std::map<pid_t, ProcessDetails>& processes,
                               const std::map<std::string, TcpTable>& tables, std::string own_pid_namespace)
    : processes_(processes), tables_(tables), own_pid_namespace_(std::move(own_pid_namespace)) {}

// The nearest ancestor that is not itself of this job, unless that has merely adopted it.
const ProcessDetails* LauncherTracer::starter_of(const ProcessDetails& process, const Marks& marks) const {
  auto ancestor = processes_.find(process.entry.parent);
  for (size_t depth = 0; ancestor != processes_.end() && depth < kDeepestAncestry; ++depth) {
    const ProcessDetails& found = ancestor->second;
    // In a container, process 1 may be the launcher or a script that calls torchrun's code.
    const bool may_launch =
        could_launch(found, marks.launcher) ||
        (marks.launcher == kTorch && found.executable.starts_with("python") && found.entry.name != "init");
    if (!marks.could_be(marks_of(found))) {
      return adopts_orphans(found) && !may_launch ? nullptr : &found;
    }
    if (serves_sessions(found)) return &found;
    ancestor = processes_.find(found.entry.parent);
  }
  // A parent that we can't see, as from inside a container, may be the launcher.
  return &process;
}

// PMIx names its server's port, so there is a direct test.
std::optional<bool> LauncherTracer::server_listens(const ProcessDetails& process) const {
  const auto table = tables_.find(process.network_namespace);
  for (const auto& variable : process.environment) {
    if (!variable.first.starts_with("PMIX_SERVER_URI") || !contains(variable.second, ";tcp") ||
        table == tables_.end())
      continue;
    return any(table->second, [&](const auto& entry) {
      return entry.second.state == TcpSocket::State::listening &&
             entry.second.local_port == port_at_end(variable.second);
    });
  }
  return std::nullopt;
}

// A live job's process can be an orphan too, if it has forked twice. Its launcher is older than it is, and
// either has other processes of the same job or, if they have all detached, none of any job.
const ProcessDetails* LauncherTracer::possible_launcher(const ProcessDetails& orphan,
                                                        const Marks& marks) const {
  std::map<const ProcessDetails*, bool> runs_this_job;
  for (const auto& entry : processes_) {
    const ProcessDetails& other = entry.second;
    const bool fits = (other.uid == orphan.uid || other.uid == 0) && could_launch(other, marks.launcher);
    if (fits && trace_daemon(other, processes_).state != LauncherState::gone)
      runs_this_job.emplace(&other, true);
  }
  std::map<const ProcessDetails*, bool> by_its_ranks;
  for (const auto& entry : processes_) {
    const auto others = marks_of(entry.second);
    const ProcessDetails* starter =
        others && others->launcher == marks.launcher ? starter_of(entry.second, *others) : nullptr;
    if (starter == nullptr) continue;
    by_its_ranks[starter] |= marks.could_be(others) && entry.second.uid == orphan.uid;
    // Hydra's launcher has its ranks under a proxy.
    const auto above = processes_.find(starter->entry.parent);
    if (above != processes_.end()) runs_this_job.erase(&above->second);
  }
  for (const auto& entry : by_its_ranks) runs_this_job[entry.first] = entry.second;
  const auto* found = first(runs_this_job, [&](const auto& entry) {
    return entry.second && entry.first->entry.start_ticks <= orphan.entry.start_ticks;
  });
  return found != nullptr ? found->first : nullptr;
}

// A daemon that a rank has started, as `ray start` does, inherits all of its marks. But a launcher makes each
// rank the leader of a process group, and PMIx's launchers never the leader of a session.
bool LauncherTracer::is_detached(const ProcessDetails& process, const Marks& marks) const {
  const ProcessDetails* top = &process;
  for (size_t depth = 0; depth < kDeepestAncestry; ++depth) {
    const auto parent = processes_.find(top->entry.parent);
    const bool has_parent_in_job = parent != processes_.end() && marks.could_be(marks_of(parent->second));
    const bool has_own_session = top->entry.session == top->entry.pid;
    if (top->ignores_hangup || (has_own_session && (has_parent_in_job || marks.launcher == kPmix)))
      return true;
    if (!has_parent_in_job) break;
    top = &parent->second;
  }
  const bool is_in_mpi = any(read_regions(top->entry.pid), [](const Region& region) {
    return base_name(region.path).starts_with("libmpi");
  });
  if (is_in_mpi) return false;
  if (top->entry.group != top->entry.pid) return true;
  if (marks.launcher == kTorch) return !top->executable.starts_with("python");
  // Hydra's ranks lead a session as a daemon does, but still write to its pipes.
  const bool writes_to_pipe = any(top->open_files, [](const auto& file) {
    return (file.first == STDOUT_FILENO || file.first == STDERR_FILENO) && file.second.starts_with("pipe:");
  });
  return marks.launcher == kPmi && !writes_to_pipe;
}

Lineage LauncherTracer::trace_rank(const ProcessDetails& process, const Marks& marks) const {
  const auto conclude = [&](LauncherState state, const std::string& evidence) {
    const bool detached = state == LauncherState::gone && is_detached(process, marks);
    return Lineage{ProcessRole::rank, marks.launcher, state, evidence, marks.job, detached};
  };
  if (const ProcessDetails* starter = starter_of(process, marks)) {
    if (starter == &process) return conclude(LauncherState::unknown, "its parent can't be seen from here");
    if (is_one_of(*starter, kDaemons) && trace_daemon(*starter, processes_).state == LauncherState::gone) {
      return conclude(LauncherState::gone, named(*starter) + " has lost its connection to the launcher");
    }
    return conclude(LauncherState::alive, named(*starter) + ", which started it, is running");
  }
  const std::optional<bool> listens = marks.launcher == kPmix ? server_listens(process) : std::nullopt;
  if (listens == true) return conclude(LauncherState::alive, "its launcher still listens for it");
  if (const ProcessDetails* candidate = listens ? nullptr : possible_launcher(process, marks)) {
    return conclude(LauncherState::unknown, named(*candidate) + " may have started it");
  }
  return conclude(LauncherState::gone, "the launcher that started it has gone");
}

std::optional<Lineage> LauncherTracer::trace_own_agent(const ProcessDetails& process) const {
  const Strings mark = words(value_in(process.environment, kAgentMark));
  if (mark.size() != 2) return std::nullopt;
  Lineage lineage{.role = ProcessRole::rank, .launcher = "allclear"};
  const auto agent = processes_.find(static_cast<pid_t>(parse_integer(mark[0]).value_or(0)));
  if (process.pid_namespace != own_pid_namespace_) {
    lineage.evidence = "it is in a container, where its launcher has another pid";
  } else if (agent != processes_.end() && std::to_string(agent->second.entry.start_ticks) == mark[1]) {
    lineage.state = LauncherState::alive;
    lineage.evidence = fmt::format("allclear (pid {}), which started it, is running", mark[0]);
  } else {
    lineage.state = LauncherState::gone;
    lineage.evidence = "the allclear that started it has gone";
  }
  return lineage;
}

Lineage LauncherTracer::trace(const ProcessDetails& process) const {
  // Our agent ends all below it when it ends, so its state settles the matter, whatever ran in between.
  if (const auto ours = trace_own_agent(process)) return *ours;
  if (is_one_of(process, kDaemons)) return trace_daemon(process, processes_);
  if (const auto marks = marks_of(process)) return trace_rank(process, *marks);
  for (const char* launcher : {kPmix, kPmi, kTorch}) {
    if (could_launch(process, launcher))
      return {ProcessRole::launcher, launcher, LauncherState::alive, "it is a launcher"};
  }
  if (is_part_of_ray(process)) {
    return {is_one_of(process, kRayDaemons) ? ProcessRole::daemon : ProcessRole::other, "Ray",
            LauncherState::alive,
            "it is part of a Ray cluster that was started by hand; --match ray ends that"};
  }
  return {.evidence = "it bears no launcher's marks"};
}

}  // namespace allclear
