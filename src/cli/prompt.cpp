#include "cli/prompt.h"

#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include "base/lists.h"

namespace allclear {
namespace {

std::optional<std::string> read_answer(Cluster& cluster, int fd) {
  std::string answer;
  bool closed = false;
  cluster.also_watch = [&](PollSet& set) {
    set.on_readable(fd, [&] { closed = read_some(fd, answer) == ReadOutcome::closed; });
  };
  cluster.wait([&] { return closed || contains(answer, "\n"); }, Deadline::never());
  cluster.also_watch = nullptr;
  return cluster.stopped() ? std::nullopt : take_line(answer);
}

bool is_confirmed(const std::string& question, const std::function<std::string()>& get_answer) {
  if (isatty(STDIN_FILENO) == 0) return false;
  (void)write_all(STDERR_FILENO, "\n" + printable(question) + " [y/N] ");
  return has(Strings{"y", "yes"}, lower(trim(get_answer())));
}

}  // namespace

bool confirm(Cluster& cluster, const std::string& question) {
  return is_confirmed(question, [&] { return read_answer(cluster, STDIN_FILENO).value_or(""); });
}

bool confirm(const std::string& question) {
  return is_confirmed(question, [] {
    std::string line;  // A terminal gives one for each read.
    if (wait_readable(STDIN_FILENO, Deadline::never())) read_some(STDIN_FILENO, line);
    return line;
  });
}

std::optional<std::string> ask_sudo_password(Cluster& cluster, const std::string& node) {
  const Descriptor terminal(open("/dev/tty", O_RDWR | O_CLOEXEC));
  termios usual{};
  if (!terminal || tcgetattr(terminal.get(), &usual) != 0) return std::nullopt;
  termios quiet = usual;
  quiet.c_lflag = (quiet.c_lflag & ~tcflag_t{ECHO}) | ECHONL;
  tcsetattr(terminal.get(), TCSANOW, &quiet);
  (void)write_all(terminal.get(), "Password for sudo on " + printable(node) + ": ");
  auto answer = read_answer(cluster, terminal.get());
  tcsetattr(terminal.get(), TCSANOW, &usual);
  return answer;
}

}  // namespace allclear
