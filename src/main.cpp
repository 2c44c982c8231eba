#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>

#include "cli/internal.h"
#include "cli/output.h"
#include "usage/command_line.h"

namespace {

// If one of the standard streams is closed, the first pipe would take its number.
void fill_standard_streams() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

}  // namespace

int main(int argc, char** argv) {
  using namespace allclear;
  fill_standard_streams();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // If our parent ignores it, children would vanish without a status.
  try {
    const Strings arguments(argv + std::min(argc, 1), argv + argc);
    if (!arguments.empty() && arguments[0] == "internal")
      return run_internal({arguments.begin() + 1, arguments.end()});
    const int status = run_command_line(arguments);
    finish_json();
    return status;
  } catch (const std::exception& failure) {
    complain({failure.what()});
    finish_json();
    return kExitFailed;
  }
}
