#include "cluster/access/access.h"

#include <csignal>

#include "cluster/access/methods.h"

namespace allclear {
namespace {

const AccessMethod& method_for(const Host& host) {
  for (const AccessMethod* method : {&kKubectlAccess, &kExecAccess, &kSrunAccess, &kLocalAccess}) {
    if (method->applies_to(host)) return *method;
  }
  return kSshAccess;
}

}  // namespace

bool needs_no_shell(const Host& host) { return host.access == Access{} && kLocalAccess.applies_to(host); }

bool uses_ssh(const Host& host) { return &method_for(host) == &kSshAccess; }

Command shell_command(const Host& host, const Timeouts& timeouts) {
  const AccessMethod& method = method_for(host);
  Command command = method.shell(host, timeouts);
  if (!command.environment) command.environment = current_environment();
  if (!method.sets_ssh_connection) command.environment->erase("SSH_CONNECTION");
  command.own_session = true;
  const bool carries_a_job = timeouts.job_silence_seconds.has_value();
  if (!carries_a_job || !method.outlives_controller) command.parent_death_signal = SIGKILL;
  return command;
}

}  // namespace allclear
