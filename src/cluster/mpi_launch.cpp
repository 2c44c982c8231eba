#include "cluster/mpi_launch.h"

#include "base/random.h"
#include "model/tasks.h"

namespace allclear {
namespace {

// Inside a batch job, both launchers would turn to the scheduler instead of to us.
constexpr std::array kSchedulerMarks = {"SLURM_JOBID",  "SLURM_JOB_ID", "SLURM_NODELIST", "PBS_JOBID",
                                        "PBS_NODEFILE", "LSB_JOBID",    "PE_HOSTFILE"};

}  // namespace

MpiLaunch::MpiLaunch(Cluster& cluster, const Mpi& mpi, std::vector<MpiNode> nodes)
    : cluster_(cluster), mpi_(mpi), nodes_(std::move(nodes)), job_(random_hex(8)) {}

std::string MpiLaunch::ticket(size_t rank) const { return rank_ticket(job_, rank); }

std::vector<Variable> MpiLaunch::changes_on(const MpiNode& node) const {
  std::vector<Variable> changes = node.changes;
  // Session directories go where the agent removes them, even after a SIGKILL.
  const std::string& scratch = cluster_.node(node.node).hello()->scratch;
  if (!scratch.empty()) changes.push_back({"TMPDIR", scratch});
  for (const char* mark : kSchedulerMarks) changes.push_back({mark, std::nullopt});
  return changes;
}

Strings MpiLaunch::launcher_options() const {
  const Hello& head = *cluster_.node(nodes_[0].node).hello();
  if (mpi_.flavour == MpiFlavour::mpich) {
    const Strings hosts = mapped(
        nodes_, [](const MpiNode& node) { return fmt::format("{}:{}", node.address.text(), node.ranks); });
    // Without -genvnone, the first node's environment would replace each node's own.
    return {"-launcher", "rsh",    "-launcher-exec", head.program, "-localhost", nodes_[0].address.text(),
            "-genvnone", "-hosts", join(hosts, ",")};
  }
  // A lone rank would be bound to one core, with all the threads of the libraries that it uses.
  Strings options = {"--allow-run-as-root", "--bind-to", "none", "--leave-session-attached"};
  const bool version_4 = mpi_.major_version() < 5;
  const auto set = [&](const char* name, const std::string& value) {
    append(options, {version_4 ? "--mca" : "--prtemca",
                     fmt::format("plm_{}_{}", version_4 ? "rsh" : "ssh", name), value});
  };
  // Images for single machines export OMPI_MCA_plm=isolated, which starts nothing on other nodes.
  append(options, version_4 ? Strings{"--mca", "plm", "rsh"} : Strings{"--prtemca", "plm", "ssh"});
  // Through env, because Open MPI at times looks for the program on PATH by its base name.
  set("agent", fmt::format("env {} internal remote-shell {} {}", head.program, head.socket, job_));
  set("no_tree_spawn", "1");
  set("assume_same_shell", "0");
  set("num_concurrent", std::to_string(nodes_.size() + 1));
  return options;
}

void MpiLaunch::start() {
  Connection& head = cluster_.node(nodes_[0].node);
  SpawnRequest request{.arguments = {mpi_.launcher}, .changes = changes_on(nodes_[0]), .directory = "/"};
  append(request.arguments, launcher_options());
  for (const char* name : {"HYDRA_LAUNCHER_EXTRA_ARGS", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"})
    request.changes.push_back({name, fmt::format("internal remote-shell {} {}", head.hello()->socket, job_)});
  // Intel's proxies would start each other, on nodes that don't know this agent.
  request.changes.push_back({"I_MPI_HYDRA_BRANCH_COUNT", "0"});
  // Each node has its own path to our executable, and so its own part of the command line.
  for (const MpiNode& node : nodes_) {
    const Hello& hello = *cluster_.node(node.node).hello();
    const std::string address = node.address.text();
    if (&node != nodes_.data()) request.arguments.emplace_back(":");
    if (mpi_.flavour == MpiFlavour::open_mpi)
      append(request.arguments, {"-H", fmt::format("{}:{}", address, node.ranks)});
    append(request.arguments,
           {"-n", std::to_string(node.ranks), hello.program, "internal", "mpi-rank", hello.socket, job_});
    logins_.push_back(
        {&node, std::make_unique<RemoteProcess>(head, SpawnRequest{.ticket = shell_ticket(job_, address)})});
  }
  launcher_ = std::make_unique<RemoteProcess>(head, request);
}

void MpiLaunch::advance() {
  for (Login& login : logins_) {
    Connection& target = cluster_.node(login.target->node);
    if (!login.daemon && login.shell->has_message()) {
      const std::string command = login.shell->receive<LaunchLine>().value_or({}).command;
      login.daemon = std::make_unique<RemoteProcess>(
          target,
          SpawnRequest{.arguments = {"/bin/sh", "-c", command}, .changes = changes_on(*login.target)});
    }
    if (!login.daemon || !login.daemon->ended() || std::exchange(login.answered, true)) continue;
    const int status = shell_status(login.daemon->status().value_or(255));
    login.shell->send(LaunchLine{.status = status});
    if (status != 0 && failure_.empty()) {
      failure_ = fmt::format("MPI's daemon on {}: {}", target.host().name, login.daemon->describe_end());
    }
  }
}

Strings MpiLaunch::output() {
  Strings lines = launcher_->output().lines();
  for (const Login& login : logins_) {
    if (login.daemon) append(lines, login.daemon->output().lines());
  }
  return lines;
}

}  // namespace allclear
