#include "cluster/cluster.h"

#include <csignal>
#include <stdexcept>

#include "cluster/access/access.h"

namespace allclear {
namespace {

constexpr size_t kMaxLoginsAtOnce = 32;
// Below sshd's usual MaxStartups of 10, which a jump host applies to all logins together.
constexpr size_t kGentleLoginsAtOnce = 8;
constexpr double kRetrySeconds = 0.25;
// A login that takes longer is waiting for a dead node, and costs nothing.
constexpr double kLoginTurnSeconds = 3;
constexpr double kTurnSeconds = 0.1;
constexpr double kSweepGraceSeconds = 0.5;
constexpr double kSweepSeconds = 3;
constexpr double kSecondsBetweenSweeps = 0.02;
// So that the controller is the first to say that a node is lost.
constexpr double kAgentExtraSilenceSeconds = 2;

// They describe our own step of one task, and would mislead a job about its ranks.
constexpr std::array kStepVariables = {
    "SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_NTASKS",         "SLURM_NPROCS",
    "SLURM_NNODES", "SLURM_STEP_ID", "SLURM_STEPID", "SLURM_STEP_NUM_TASKS", "SLURM_TASKS_PER_NODE"};

bool assigns_devices(const std::string& name) {
  return name.ends_with("VISIBLE_DEVICES") || name == "GPU_DEVICE_ORDINAL" || name == "ZE_AFFINITY_MASK";
}

Setup make_setup(const Access& access, const ClusterOptions& options) {
  std::vector<Variable> exported;
  // A container has its own paths, and Slurm gives each node its own devices.
  const bool contained = access.has_second_step() || access.replaces_ssh();
  for (const auto& [name, value] : current_environment()) {
    const bool wanted = is_communication_variable(name) ? !(access.srun && assigns_devices(name))
                                                        : is_search_path(name) && !contained;
    if (wanted && !belongs_to_one_login(name)) exported.push_back({name, value});
  }
  for (const char* name : kStepVariables) {
    if (access.srun) exported.push_back({name, std::nullopt});
  }
  append(exported, options.exported);
  const auto inherited = filtered(options.inherited, [&](const Variable& variable) {
    return !access.srun || !assigns_devices(variable.name);
  });
  return {.inherited = inherited,
          .exported = exported,
          .contained = contained,
          .silence_seconds = options.timeouts.silence_seconds + kAgentExtraSilenceSeconds,
          .job_silence_seconds = options.timeouts.job_silence_seconds.value_or(0) + kAgentExtraSilenceSeconds,
          .grace_seconds = options.timeouts.grace_seconds};
}

}  // namespace

Cluster::Cluster(const std::vector<Host>& hosts, ClusterOptions options)
    : options_(std::move(options)),
      signals_({SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGTSTP}),
      setup_(make_setup(hosts.empty() ? Access{} : hosts[0].access, options_)),
      max_logins_(kMaxLoginsAtOnce) {
  allow_many_descriptors();
  for (const Host& host : hosts) {
    connections_.push_back(std::make_unique<Connection>(host, options_.timeouts));
    unstarted_.push_back(connections_.back().get());
  }
}

Cluster::~Cluster() {
  also_watch = nullptr;

  while (size() > 0) remove(size() - 1);
  activity_ = "cleaning up";
  for (const auto& connection : removed_) connection->tend();
  while (!all(removed_, [](const auto& connection) { return connection->is_closed(); }))
    turn(Deadline::never());
  stop_showing_activity();
}

void Cluster::pause_showing_activity() const {
  if (options_.show_activity) options_.show_activity("");
}

void Cluster::stop_showing_activity() {
  if (const auto show = std::exchange(options_.show_activity, nullptr)) show("");
}

void Cluster::remove(NodeId node) {
  const auto place = connections_.begin() + static_cast<ptrdiff_t>(node);
  (*place)->hang_up();
  removed_.push_back(std::move(*place));
  connections_.erase(place);
}

void Cluster::start_logins() {
  std::erase_if(logging_in_, [](const auto& login) {
    return login.first->is_ready() || login.first->is_over() || login.second.passed();
  });
  for (; !unstarted_.empty() && logging_in_.size() < max_logins_ && next_login_.passed();
       unstarted_.pop_front()) {
    Connection& connection = *unstarted_.front();
    if (connection.is_over()) continue;
    const bool local = needs_no_shell(connection.host());
    if (!local && !agents_) agents_ = load_agents();
    if (!local && !*agents_)
      throw std::runtime_error(agents_->error().within("reading allclear's own executable").message);
    connection.start(local ? nullptr : &**agents_, setup_);
    logging_in_.emplace_back(&connection, Deadline::in(kLoginTurnSeconds));
  }
}

std::optional<std::string> Cluster::overslept() const {
  if (longest_pause_ < options_.timeouts.silence_seconds) return std::nullopt;
  return fmt::format(
      "allclear itself was paused for {:.0f} s, and the nodes wait only {:g} s for it; "
      "no node is at fault",
      longest_pause_, options_.timeouts.silence_seconds);
}

void Cluster::tend_all() {
  const double pause = pauses_.look();
  unreported_pause_ += pause;
  longest_pause_ = std::max(longest_pause_, pause);
  for (const auto& connection : connections_) connection->tend();
  for (const auto& connection : removed_) connection->tend();
}

void Cluster::turn(Deadline deadline) {
  PollSet set;
  tend_all();
  for (const auto& connection : connections_) connection->watch(set);
  for (const auto& connection : removed_) connection->watch(set);
  if (also_watch) also_watch(set);
  set.on_readable(signals_.fd(), [this] {
    for (const int signal : signals_.take()) {
      if (signal == SIGTSTP) suspend();
      if (signal != SIGTSTP && signal != SIGCHLD) interruption_ = signal;
    }
  });
  set.wait(deadline.or_sooner(Deadline::in(kTurnSeconds)));
  tend_all();
  for (const auto& connection : connections_) {
    if (!connection->prepare_retry()) continue;
    std::erase_if(logging_in_, [&](const auto& login) { return login.first == connection.get(); });
    unstarted_.push_back(connection.get());
    max_logins_ = kGentleLoginsAtOnce;
    next_login_ = Deadline::in(kRetrySeconds);
  }
  if (options_.show_activity) options_.show_activity(activity_);
}

// Ctrl-Z. The agents are told first, or they would take our silence for our death.
void Cluster::suspend() {
  for (const auto& connection : connections_) connection->hold();
  const double start = now();
  raise(SIGSTOP);
  seconds_suspended += now() - start;
  pauses_.restart();
}

bool Cluster::wait(const std::function<bool()>& done, Deadline deadline) {
  while (!done()) {
    if (stopped() || deadline.passed()) return false;
    start_logins();
    turn(deadline.or_sooner(options_.deadline));
  }
  return true;
}

void Cluster::wait_despite_interruption(const std::function<bool()>& done, Deadline deadline) {
  const int signal = take_interruption();
  wait(done, deadline);
  if (signal != 0) interruption_ = signal;
}

void Cluster::idle(double seconds) {
  wait([] { return false; }, Deadline::in(seconds));
}

bool Cluster::wait_for_answers(const std::vector<Process>& tasks, double seconds) {
  return wait([&] { return all(tasks, [](const Process& task) { return !task || task->answered(); }); },
              Deadline::in(seconds));
}

void Cluster::begin_job() {
  Timeouts& timeouts = options_.timeouts;
  timeouts.silence_seconds = timeouts.job_silence_seconds.value_or(timeouts.silence_seconds);
  longest_pause_ = 0;
  for (const auto& connection : connections_) connection->begin_job();
}

void Cluster::sweep() {
  const auto counted = [](const auto& connection) {
    return !connection->is_ready() || connection->survivors();
  };
  const auto clean = [](const auto& connection) {
    return !connection->is_ready() || connection->survivors() == 0;
  };
  // SIGTERM first, so that launchers remove their files.
  const Deadline grace = Deadline::in(kSweepGraceSeconds);
  const Deadline last = Deadline::in(kSweepSeconds);
  for (int signal = SIGTERM; !last.passed(); signal = grace.passed() ? SIGKILL : 0) {
    for (const auto& connection : connections_) connection->sweep(signal);
    if (!wait([&] { return all(connections_, counted); }, Deadline::never()) || all(connections_, clean))
      return;
    idle(kSecondsBetweenSweeps);
  }
}

}  // namespace allclear
