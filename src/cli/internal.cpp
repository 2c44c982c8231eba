#include "cli/internal.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>

#include "base/lists.h"
#include "cli/output.h"
#include "node/agent/files_task.h"
#include "node/agent/rejoin.h"
#include "node/agent/store.h"
#include "node/agent/supervisor.h"
#include "node/agent/under_mpirun.h"
#include "node/engines/rank.h"
#include "node/keeper/keeper.h"
#include "node/processes/ending.h"
#include "node/processes/processes.h"
#include "node/sampling/look_task.h"
#include "node/survey/survey.h"
#include "node/trials/device_trials.h"
#include "node/trials/hearing.h"
#include "node/trials/queue_pair.h"
#include "node/trials/stream.h"

namespace allclear {
namespace {

struct Task {
  const char* name;
  Status (*run)(Control&);
};

constexpr std::array<Task, 13> kTasks = {{{"survey", run_survey_task},
                                          {"hear", run_hearing_task},
                                          {"stream-receive", run_stream_receiver_task},
                                          {"stream-send", run_stream_sender_task},
                                          {"rdma", run_rdma_task},
                                          {"devices", run_devices_task},
                                          {"repair", run_repair_task},
                                          {"rank", run_rank_task},
                                          {"store", run_store_task},
                                          {"files", run_files_task},
                                          {"look", run_look_task},
                                          {"processes", run_processes_task},
                                          {"end", run_end_task}}};

[[noreturn]] void run_task(const Task& task) {
  // What a library logs must be out before it hangs or is killed.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  auto control = Control::inherited();
  const Status status = control ? task.run(*control) : control.error();
  std::fflush(nullptr);
  _exit(status ? 0 : complain(status.error(), kExitFailed));  // Exit handlers of vendor libraries can hang.
}

}  // namespace

int run_internal(const Strings& arguments) {
  prctl(PR_SET_NAME, "allclear");  // Instead of "exe", in ps and top.
  const std::string name = arguments.empty() ? "" : arguments[0];
  if (name == "agent") return run_supervised_agent();
  if (name == "rejoin" && arguments.size() == 2) return rejoin_agent(arguments[1]);
  if (name == "look-as-root" && arguments.size() == 2) {
    const Status looked = look_as_root(arguments[1]);
    return looked ? 0 : complain(looked.error(), kExitFailed);
  }
  if (name == "keeper") return run_keeper({arguments.begin() + 1, arguments.end()});
  if (const Task* task = first(kTasks, [&](const Task& each) { return name == each.name; })) run_task(*task);
  if (name != "remote-shell" && name != "mpi-rank")
    return complain({"this command is for allclear's own use"});
  const Strings rest(arguments.begin() + 1, arguments.end());
  const auto status = name == "mpi-rank" ? run_as_mpi_rank(rest) : run_as_remote_shell(rest);
  return status ? *status : complain(status.error(), kExitFailed);
}

}  // namespace allclear
