#include "base/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

std::optional<rlimit> original_descriptor_limit;

std::vector<char*> c_strings(const Strings& strings) {
  auto pointers = mapped(strings, [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  pointers.push_back(nullptr);
  return pointers;
}

void reset_signals() {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE, SIGCHLD}) std::signal(number, SIG_DFL);
}

// In the child. Returns only if it fails, with errno set.
void become(const Command& command, const std::string& path, char** arguments, char** environment,
            pid_t parent) {
  if (command.own_session) setsid();
  if (command.parent_death_signal != 0) {
    if (prctl(PR_SET_PDEATHSIG, command.parent_death_signal) != 0 || getppid() != parent) return;
  }
  reset_signals();
  for (int target = 0; target < 3; ++target) {
    const int given = command.streams[static_cast<size_t>(target)];
    const int source = given >= 0 ? given : open("/dev/null", O_RDWR | O_CLOEXEC);
    if (dup2(source, target) < 0) return;
  }
  if (command.inherited >= 0) fcntl(command.inherited, F_SETFD, 0);
  if (original_descriptor_limit) setrlimit(RLIMIT_NOFILE, &*original_descriptor_limit);
  if (!command.directory.empty() && chdir(command.directory.c_str()) != 0) return;
  execve(path.c_str(), arguments, environment);
}

}  // namespace

std::string find_program(const std::string& name, const std::string& path) {
  if (contains(name, "/")) return name;
  for (const std::string& directory : split(path, ":")) {
    std::string candidate = fmt::format("{}/{}", directory, name);
    if (is_executable(candidate)) return candidate;
  }
  return "";
}

Result<pid_t> spawn(const Command& command) {
  if (command.arguments.empty()) return Error{"no program was named"};
  const Environment environment = command.environment ? *command.environment : current_environment();
  const std::string& name = command.program.empty() ? command.arguments[0] : command.program;
  const std::string path =
      find_program(name, environment.contains("PATH") ? environment.at("PATH") : "/usr/bin:/bin");
  if (path.empty()) return Error{name + ": not found on PATH"};

  const Strings entries =
      mapped(environment, [](const auto& entry) { return entry.first + "=" + entry.second; });
  auto argument_pointers = c_strings(command.arguments);
  auto entry_pointers = c_strings(entries);
  auto report = pipe_from_child();
  if (!report) return report.error();

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return system_error("starting " + name);
  if (child == 0) {
    become(command, path, argument_pointers.data(), entry_pointers.data(), parent);
    (void)write_all(report->theirs.get(), std::strerror(errno));
    _exit(kCouldNotStart);
  }
  report->theirs.close();
  std::string failure;
  wait_readable(report->ours.get(), Deadline::never());
  if (read_some(report->ours.get(), failure) != ReadOutcome::data) return child;
  wait_for_exit(child);
  return Error{failure}.within(name);
}

void allow_many_descriptors() {
  rlimit limit{};
  if (original_descriptor_limit || getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  original_descriptor_limit = limit;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

int status_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? -WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int wait_for_exit(pid_t child) {
  int wait_status = 0;
  while (waitpid(child, &wait_status, 0) < 0 && errno == EINTR) {
  }
  return status_of(wait_status);
}

int shell_status(int status) { return status < 0 ? 128 - status : status; }

std::string describe_status(int status) {
  if (status >= 0) return fmt::format("exited with status {}", status);
  return fmt::format("was killed by signal {} ({})", -status, strsignal(-status));
}

}  // namespace allclear
