#include "cli/setup.h"

#include <unistd.h>

#include "cli/prompt.h"
#include "cli/unreached.h"
#include "cluster/reach.h"
#include "commands/setup.h"
#include "inventory/remembered.h"

namespace allclear {
namespace {

void tell_user(const std::string& sentence) { print(printable(sentence) + "\n", 0); }

bool agrees_to_setup_step(const SetupOptions& options, const std::string& question) {
  if (options.yes) return true;
  if (isatty(STDIN_FILENO) == 0) remark(question + " There is no terminal to ask on; --yes answers for you");
  return confirm(question);
}

// The proof is what every command does first: log in, and start the agent.
bool reaches_all(Cluster& cluster) {
  Snapshot snapshot;
  snapshot.nodes = reach_nodes(cluster);
  cluster.stop_showing_activity();
  if (cluster.interruption() != 0) return false;
  const Diagnosis diagnosis = diagnose_unreached(snapshot);
  report_to_stderr(diagnosis);
  return diagnosis.findings.empty();
}

int offer_to_remember(Cluster& cluster, const Hosts& hosts, const SetupOptions& options) {
  const auto before = read_remembered_hosts();
  const Strings names = mapped(hosts, host_argument);
  const Strings names_before = mapped(before.value_or({}), host_argument);
  if (names != names_before) {
    const std::string replaced_hosts = before ? listed(names_before) : "the file " + remembered_hosts_path();
    const bool agreed = replaced_hosts.empty() || options.yes ||
                        confirm(cluster, fmt::format("Remember them in place of {}?", replaced_hosts));
    if (!agreed) {
      tell_user(
          fmt::format("Commands without hosts still use {}. --yes would replace that.", replaced_hosts));
      return 0;
    }
    const Status stored = remember_hosts(hosts);
    if (!stored) return complain(stored.error(), kExitFailed);
  }
  tell_user(get_variable(kHostsVariable).empty()
                ? "They are remembered, so other commands need no hosts. Next: allclear check"
                : fmt::format("They are remembered, but {} wins while it is set.", kHostsVariable));
  return 0;
}

int run_forget() {
  const Strings names = remembered_host_arguments();
  const Status forgotten = forget_hosts();
  if (!forgotten) return complain(forgotten.error(), kExitFailed);
  tell_user(names.empty() ? "No hosts are remembered."
                          : fmt::format("Forgot {}. All keys stay.", listed(names)));
  return 0;
}

}  // namespace

int run_setup(const SetupOptions& options) {
  if (options.forget) return run_forget();
  TargetOptions target = options.target;
  if (target.hosts.empty() && target.hostfiles.empty())
    return complain({"name the hosts, such as: allclear setup node1 node2"});
  target.ssh = true;
  const auto hosts = resolve_hosts(target);
  if (!hosts) return complain(hosts.error());

  ClusterOptions settings = cluster_options(target);
  settings.timeouts.fresh_login = true;  // A shared connection would hide that the key is missing.
  const SetupDialogue dialogue{.tell = tell_user, .agrees = [&](const std::string& question) {
                                 return agrees_to_setup_step(options, question);
                               }};
  bool changed = false;
  for (const Host& host : *hosts) {
    const auto outcome = set_up_login(host, settings.timeouts, dialogue);
    if (!outcome) complain(outcome.error().within(host.name));
    changed |= outcome.value_or(false);
  }
  return with_cluster(*hosts, settings, [&](Cluster& cluster) {
    if (!reaches_all(cluster))
      return complain({"not all hosts can be reached, so none was remembered"}, kExitFailed);
    tell_user(fmt::format("allclear can {} reach {} without a question.", changed ? "now" : "already",
                          listed(mapped(*hosts, host_argument))));
    return offer_to_remember(cluster, *hosts, options);
  });
}

}  // namespace allclear
