#include "node/keeper/keeper.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "base/local_socket.h"
#include "base/poll_set.h"
#include "base/process_table.h"
#include "base/random.h"
#include "base/signals.h"
#include "node/keeper/address_probe.h"
#include "node/keeper/journal.h"
#include "node/survey/administration.h"

namespace allclear {
namespace {

constexpr double kFirstRequestSeconds = 30;
// Even an agent that lives holds it no longer: its controller may be suspended.
constexpr double kLongestHoldSeconds = 1800;
constexpr double kRequestSeconds = 5;
constexpr double kWatchSeconds = 0.1;

Result<Descriptor> listen_as_keeper() {
  auto listener = listen_locally(kKeeperName);
  if (!listener) return Error{"another fix is under way there, or is about to roll back"};
  return listener;
}

class Keeper {
 public:
  Keeper(Journal journal, Descriptor listener, uid_t user, std::string token)
      : journal_(std::move(journal)), listener_(std::move(listener)), user_(user), token_(std::move(token)) {}

  void serve(SignalQueue& signals) {
    while (!finished_ && !deadline_.passed() && !agent_has_gone() && signals.take().empty()) {
      if (wait_readable(listener_.get(), Deadline::in(kWatchSeconds))) answer();
    }
    Strings done;
    if (!finished_) (void)journal_.roll_back(done);
  }

 private:
  [[nodiscard]] bool agent_has_gone() const {
    if (agent_.size() != 2) return false;
    const auto agent = read_process(static_cast<pid_t>(parse_integer(agent_[0]).value_or(0)));
    return !agent || agent->state == 'Z' || std::to_string(agent->start_ticks) != agent_[1];
  }

  void answer() {
    const Descriptor caller(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!is_peer(caller, user_)) return;
    std::string text;
    const Deadline end = Deadline::in(kRequestSeconds);
    while (!text.ends_with('\n') && wait_readable(caller.get(), end) &&
           read_some(caller.get(), text) != ReadOutcome::closed) {
    }
    const auto request = decode<RepairRequest>(text);
    if (!request || request->token != token_) return;
    RepairReport report{.token = token_};
    if (const Status status = carry_out(*request, report.done); !status)
      report.error = status.error().message;
    if (request->action == RepairAction::probe) report.taken = find_taken_addresses(request->steps);
    if (finished_) listener_.close();
    (void)write_all(caller.get(), encode(report) + "\n");
  }

  Status carry_out(const RepairRequest& request, Strings& done) {
    const bool releases = request.action == RepairAction::release;
    agent_ = releases ? Strings{} : words(request.agent);
    deadline_ = Deadline::in(releases ? request.seconds : kLongestHoldSeconds);
    finished_ = request.action >= RepairAction::keep;
    journal_.note_hosts(request.hosts);
    if (request.action == RepairAction::apply) return journal_.apply(request.steps, done);
    if (request.action == RepairAction::roll_back) return journal_.roll_back(done);
    if (request.action == RepairAction::undo) return journal_.undo(done);
    return Done{};
  }

  Journal journal_;
  Descriptor listener_;
  uid_t user_;
  std::string token_;
  Strings agent_;
  Deadline deadline_ = Deadline::in(kFirstRequestSeconds);
  bool finished_ = false;
};

}  // namespace

int run_keeper(const Strings& arguments) {
  prctl(PR_SET_NAME, kKeeperName);
  SignalQueue signals({SIGTERM, SIGINT, SIGHUP});
  setenv("PATH", kSystemPath, 1);
  setenv("LC_ALL", "C", 1);  // The journal reads what the tools say, and sudo may have reset this.
  unsetenv("LANGUAGE");
  umask(022);
  const auto user = parse_integer(arguments.empty() ? "" : arguments[0]);
  auto listener =
      user && geteuid() == 0 ? listen_as_keeper() : Error{"this command is for allclear's own use"};
  auto journal = listener ? Journal::open(undo_record_path()) : listener.error();
  const RepairReport report{.error = journal ? "" : journal.error().message, .token = random_hex(16)};
  if (!write_all(STDOUT_FILENO, encode(report) + "\n") || !journal || fork() != 0) return 0;

  setsid();
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) dup2(nothing.get(), fd);
  if (chdir("/") != 0) return 1;
  Keeper(std::move(*journal), std::move(*listener), static_cast<uid_t>(*user), report.token).serve(signals);
  return 0;
}

}  // namespace allclear
