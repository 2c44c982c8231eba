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
#include "node/survey/undo_record.h"

namespace allclear {
namespace {

constexpr double kFirstRequestSeconds = 30;
// Even an agent that lives holds it no longer: its controller may be suspended.
constexpr double kLongestHoldSeconds = 1800;
constexpr double kRequestSeconds = 5;
constexpr double kWatchSeconds = 0.1;

// The reason is in the report, so the status is 0.
int refuse_to_keep(const Error& reason) {
  (void)write_all(STDOUT_FILENO, encode(RepairReport{.error = reason.message}) + "\n");
  return 0;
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
    finished_ = request.action == RepairAction::keep || request.action == RepairAction::roll_back ||
                request.action == RepairAction::undo;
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
  Strings agent_;  // Its pid and start time. Empty between two logins.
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
  if (!user || geteuid() != 0) return refuse_to_keep({"this command is for allclear's own use"});
  auto listener = listen_locally(kKeeperName);
  if (!listener) return refuse_to_keep({"another fix is under way there, or is about to roll back"});
  auto journal = Journal::open(undo_record_path());
  if (!journal) return refuse_to_keep(journal.error());
  const RepairReport report{.token = random_hex(16)};
  if (!write_all(STDOUT_FILENO, encode(report) + "\n")) return 0;
  // The parent's exit lets sudo return.
  if (fork() != 0) return 0;
  setsid();
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) dup2(nothing.get(), fd);
  if (chdir("/") != 0) return 1;
  Keeper(std::move(*journal), std::move(*listener), static_cast<uid_t>(*user), report.token).serve(signals);
  return 0;
}

}  // namespace allclear
