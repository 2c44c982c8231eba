#include "cli/env.h"

#include <unistd.h>

#include "report/json_report.h"
#include "report/mpirun_line.h"

namespace allclear {
namespace {

// By the name that the user gave it, an alias, or its own host name.
Result<NodeIds> chosen_nodes(const Snapshot& snapshot, const std::optional<std::string>& wanted) {
  const NodeIds live = snapshot.live_nodes();
  if (!wanted) return live;
  const auto parsed = parse_host_arguments({*wanted});
  const Host host = parsed && parsed->size() == 1 ? parsed->front() : Host{.name = *wanted};
  const auto is_it = [&](const Host& other) {
    return lower(other.name) == lower(host.name) && (!host.ssh_port || host.ssh_port == other.ssh_port);
  };
  NodeIds found = filtered(live, [&](NodeId node) {
    return is_it(snapshot.nodes[node].host) ||
           any(snapshot.nodes[node].aliases, [&](const Alias& alias) { return is_it(alias.host); });
  });
  if (found.empty())
    found = filtered(live, [&](NodeId node) {
      return lower(snapshot.facts(node).identity.host_name) == lower(host.name);
    });
  if (found.size() == 1) return found;
  return Error{fmt::format("--node {}: {} of {}", *wanted,
                           found.empty() ? "that is none" : "that is more than one",
                           listed(snapshot.names(live)))};
}

Result<Snapshot> observe(const EnvOptions& options) {
  if (options.from) return load_snapshot(*options.from);
  SurveyRequest survey = survey_for_plan(options.target);
  survey.gpus |= options.format == SettingsFormat::mpirun;
  survey.mpi |= options.format == SettingsFormat::mpirun;
  return examine_target(options.target, {}, survey, Depth::plan);
}

}  // namespace

int run_env(const EnvOptions& options) {
  const bool as_line = options.format == SettingsFormat::mpirun;
  if (!as_line && !options.command.empty())
    return complain({"a command after -- goes only with --format mpirun"});
  if (as_line && options.node) return complain({"the mpirun line is for all nodes, so it takes no --node"});
  const auto snapshot = observe(options);
  if (!snapshot) return complain(snapshot.error());
  if (snapshot->request.passive)
    return complain({"--from: a passive check knows no cabling; save a snapshot without --passive"});
  const Assessment assessment(*snapshot, Depth::plan);
  const bool broken = assessment.verdict == Verdict::broken;
  if (options.json) return print(json_report(assessment), broken ? kExitFailed : 0);
  // Settings for some of the nodes could be wrong for the whole, so none are printed.
  report_to_stderr(assessment.diagnosis);
  if (broken) return kExitFailed;

  const auto nodes = chosen_nodes(*snapshot, options.node);
  if (!nodes) return complain(nodes.error());
  const auto settings = as_line ? mpirun_line(assessment.situation, options.command)
                                : settings_report(assessment.situation, *nodes, options.format);
  if (!settings) return complain(settings.error(), kExitFailed);
  if (snapshot->nodes.size() == 1) remark("a single node needs no settings; name all nodes of the job");
  for (const std::string& line : plan_notices(*snapshot, assessment.situation.fabric)) remark(line);
  for (const std::string& line : settings->remarks) remark(line);
  return print(settings->text, 0);
}

}  // namespace allclear
