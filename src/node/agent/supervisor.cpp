#include "node/agent/supervisor.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/files.h"
#include "base/process.h"
#include "node/agent/agent.h"
#include "node/agent/descendants.h"

namespace allclear {
namespace {

std::string make_scratch_directory() {
  for (const std::string& parent : Strings{"/tmp", get_variable("TMPDIR"), "/dev/shm"}) {
    std::string path = parent + "/allclear.XXXXXX";
    if (!parent.empty() && mkdtemp(path.data()) != nullptr) return path;
  }
  return "";
}

void clean_up(const std::string& scratch, double grace_seconds = 0) {
  end_descendants(grace_seconds);
  if (!scratch.empty()) remove_tree(scratch);
}

}  // namespace

int run_supervised_agent() {
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // The inner process takes these from its queue. The outer one outlives it, or is killed outright.
  SignalQueue signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP});
  auto lifeline = pipe_from_child();
  const std::string scratch = make_scratch_directory();
  void* shared = mmap(nullptr, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  auto* grace_seconds = static_cast<double*>(shared);
  const pid_t inner = lifeline && shared != MAP_FAILED ? fork() : -1;
  if (inner < 0) {
    std::perror("allclear: starting the agent");
    clean_up(scratch);
    return 1;
  }
  if (inner == 0) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    lifeline->theirs.close();
    const Status served = serve_controller({signals, lifeline->ours, scratch, *grace_seconds});
    if (!served) std::fprintf(stderr, "allclear: %s\n", served.error().message.c_str());
    clean_up(scratch);
    return served ? 0 : 1;
  }
  int wait_status = 0;
  while (waitpid(inner, &wait_status, WNOHANG) == 0) {
    wait_readable(signals.fd(), Deadline::never());
    for (const int signal : signals.take()) {
      if (signal != SIGCHLD) kill(inner, SIGTERM);
    }
  }
  clean_up(scratch, *grace_seconds);
  return shell_status(status_of(wait_status));
}

}  // namespace allclear
