#include "cli/inspect.h"

#include <unistd.h>

#include "base/random.h"
#include "cli/prompt.h"
#include "cli/unreached.h"
#include "cluster/examine.h"
#include "cluster/reach.h"
#include "commands/inspect.h"
#include "report/inspection_report.h"

namespace allclear {
namespace {

constexpr std::string_view kClearScreen = "\033[H\033[2J";

// With a container of Docker or Podman, --sudo is for the engine.
bool reads_as_root(const InspectOptions& options) {
  const TargetOptions& target = options.target;
  return target.access.sudo && (target.access.container.empty() || !target.pods.empty());
}

int report_inspection(const InspectOptions& options, Inspection inspection) {
  if (options.redact) inspection = redacted(std::move(inspection), random_hex(16));
  const inspect::Judgement judgement(inspection);
  const Diagnosis unreached = diagnose_unreached(inspection.cluster);
  std::string text = options.json ? inspection_json(judgement, unreached)
                                  : inspection_report(judgement, unreached, Look::of(STDOUT_FILENO));
  if (options.watch && isatty(STDOUT_FILENO) != 0) text.insert(0, kClearScreen);
  int status = print(text, judgement.verdict == explain::LogVerdict::clear ? 0 : kExitFailed);
  if (const Status saved = options.save ? save_inspection(inspection, *options.save) : Done{}; !saved)
    status = complain(saved.error().within("--save"));
  const Status written =
      write_output("--html", options.html, [&] { return inspection_html(judgement, unreached); });
  if (!written) status = complain(written.error());
  return status;
}

int inspect_cluster(Cluster& cluster, const InspectOptions& options) {
  double start = now();
  Snapshot nodes{.nodes = reach_nodes(cluster), .controller = this_controller()};
  cluster.stop_showing_activity();
  Inspector inspector(
      cluster, std::move(nodes),
      {.request = {.seconds = options.seconds.value_or(kLookSeconds), .sudo = reads_as_root(options)},
       .ask_password = ask_sudo_password});
  while (auto inspection = inspector.look()) {
    inspection->cluster.seconds = now() - start;
    start = now();
    const bool found_job = any(inspection->looks, [](const NodeLook& look) { return !look.ranks.empty(); });
    const int status = report_inspection(options, std::move(*inspection));
    if (!options.watch || status == kExitUsage) return status;
    if (!found_job) cluster.idle(kLookSeconds);
  }
  return kExitFailed;
}

}  // namespace

int run_inspect(const InspectOptions& options) {
  const NamedFile save{"--save", options.save};
  const NamedFile html{"--html", options.html};
  Status files = check_outputs({save, html}, hostfiles_of(options.target));
  if (files) files = check_outputs({html}, {{"--from", options.from}});
  if (!files) return complain(files.error());
  if (options.from) {
    const auto inspection = load_inspection(*options.from);
    return inspection ? report_inspection(options, *inspection) : complain(inspection.error());
  }
  TargetOptions target = options.target;
  target.access.sudo = target.access.sudo && !reads_as_root(options);
  const auto hosts = resolve_hosts(target);
  if (!hosts) return complain(hosts.error());
  return with_cluster(*hosts, cluster_options(options.target),
                      [&](Cluster& cluster) { return inspect_cluster(cluster, options); });
}

}  // namespace allclear
