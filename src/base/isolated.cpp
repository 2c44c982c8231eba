#include "base/isolated.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/poll_set.h"
#include "base/process.h"

namespace allclear {
namespace {

constexpr char kSuccess = '+';
constexpr char kFailure = '-';
constexpr size_t kMaxChatter = 2000;

Result<std::string> capture(const Strings& arguments) {
  auto output = pipe_from_child();
  if (!output) return output.error();
  const int fd = output->theirs.get();
  const auto child = spawn({.arguments = arguments, .streams = {-1, fd, fd}, .parent_death_signal = SIGKILL});
  if (!child) return child.error();
  output->theirs.close();
  std::string text = read_until_closed(output->ours.get(), Deadline::never());
  const int status = wait_for_exit(*child);
  if (status != 0) return Error{fmt::format("{} {}: {}", arguments[0], describe_status(status), trim(text))};
  return text;
}

}  // namespace

Isolated::Isolated(const std::function<Result<std::string>()>& work, double seconds)
    : seconds_(seconds), deadline_(Deadline::in(seconds)) {
  auto answer = pipe_from_child();
  auto chatter = pipe_from_child();
  if (!answer || !chatter) return;
  child_ = fork();
  if (child_ < 0) return;
  if (child_ == 0) {
    dup2(chatter->theirs.get(), STDOUT_FILENO);
    dup2(chatter->theirs.get(), STDERR_FILENO);
    const auto result = work();
    const std::string text = result ? kSuccess + *result : kFailure + result.error().message;
    // The length comes first because a helper that vendor code forks may keep the pipe open.
    (void)write_all(answer->theirs.get(), fmt::format("{}\n{}", text.size(), text));
    _exit(0);  // Exit handlers of vendor libraries can hang.
  }
  answer_ = std::move(answer->ours);
  chatter_ = std::move(chatter->ours);
}

Isolated Isolated::program(const Strings& arguments, double seconds) {
  return {[&] { return capture(arguments); }, seconds};
}

Isolated::~Isolated() {
  if (!answer_) return;
  kill(child_, SIGKILL);
  waitpid(child_, nullptr, WNOHANG);  // One that is stuck in a driver can't be waited for.
}

Result<std::string> Isolated::finish() {
  if (!answer_) return Error{"no process could be started for it"};
  std::string answer;
  std::string chatter;
  for (bool open = true, progressed = true; open && (progressed || !deadline_.passed());) {
    progressed = false;
    PollSet set;
    set.on_readable(chatter_.get(), [&] {
      if (read_some(chatter_.get(), chatter) == ReadOutcome::closed) chatter_.close();
      if (chatter.size() > kMaxChatter) chatter.erase(0, chatter.size() - kMaxChatter);
    });
    set.on_readable(answer_.get(), [&] {
      open = read_some(answer_.get(), answer) != ReadOutcome::closed;
      progressed = true;
    });
    set.wait(deadline_);

    const std::string_view text = after(answer, "\n");
    if (!text.empty() && answer.starts_with(fmt::format("{}\n", text.size()))) {
      if (text[0] == kSuccess) return std::string(text.substr(1));
      return Error{std::string(text.substr(1))};
    }
    if (!open) {
      answer_.close();
      const std::string ending = "the process " + describe_status(wait_for_exit(child_));
      return Error{trim(chatter).empty() ? ending : fmt::format("{}: {}", ending, trim(chatter))};
    }
  }
  return Error{fmt::format("no answer within {:g} s", seconds_)};
}

}  // namespace allclear
