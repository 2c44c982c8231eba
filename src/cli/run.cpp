#include "cli/run.h"

#include <cctype>

#include "base/files.h"
#include "base/random.h"
#include "cli/job_watch.h"
#include "cli/run_ray.h"
#include "cli/run_sync.h"
#include "cluster/examine.h"
#include "explain/explanation.h"
#include "explain/log_reader.h"
#include "job/daemons.h"
#include "job/rank_launchers.h"
#include "job/stale_files.h"
#include "job/user_environment.h"
#include "libraries/engines.h"
#include "rules/assessment.h"
#include "rules/rules.h"

namespace allclear {
namespace {

constexpr size_t kMaxScriptBytes = size_t{1} << 20;

// As this machine has them, and without their comments.
std::string read_shell_scripts(const Strings& command) {
  std::string text;
  for (const std::string& word : command) {
    if (!word.ends_with(".sh") && !(&word == command.data() && contains(word, "/"))) continue;
    const std::string content = is_regular_file(word) ? read_file(word, kMaxScriptBytes).value_or("") : "";
    if (!word.ends_with(".sh") && !content.starts_with("#!")) continue;
    for (const std::string& line : lines(content)) {
      if (!trim(line).starts_with('#')) text += line + "\n";
    }
  }
  return text;
}

// What the user should know before the job starts.
Strings notices_for(const Situation& situation, const JobSettings& settings, const JobRequest& job) {
  Strings notices = plan_notices(situation.snapshot, situation.fabric);
  append(notices, settings.notices);
  const NodeIds elsewhere =
      situation.nodes_where([](const Facts& facts) { return facts.program->directory.empty(); });
  if (!elsewhere.empty())
    notices.push_back(fmt::format("there is no {} on {}; starting in the home directory there",
                                  working_directory(), situation.names(elsewhere)));
  if (situation.fabric.nodes.size() < 2) return notices;
  notices.push_back(job.ray ? ray_notice(job.command) : hidden_launcher_notice(job.command, job.scripts));
  if (!job.mpi && !job.ray &&
      !situation.snapshot.facts(situation.fabric.nodes[0]).program->mpi_library.empty())
    notices.emplace_back("the program is linked with MPI; without --mpi, each copy is an MPI job of its own");
  std::erase(notices, "");
  return notices;
}

// What stands in the way, named before anything starts. 0 if nothing does.
int report_obstacles(const Assessment& assessment, const JobRequest& job) {
  const Situation& situation = assessment.situation;
  Diagnosis diagnosis = assessment.diagnosis;
  // A job that never communicates can run without a network, but mpirun and Ray need one.
  const bool all_reached = situation.fabric.nodes.size() == situation.snapshot.nodes.size();
  for (Finding& finding : diagnosis.findings) {
    if (all_reached && !job.mpi && !job.ray) finding.severity = std::max(finding.severity, Severity::warning);
  }
  const size_t known = diagnosis.findings.size();
  find_launch_obstacles(situation, {.gpus = !job.per_node, .mpi = job.mpi}, diagnosis);
  finish_findings(situation, diagnosis);
  const bool cannot_start =
      diagnosis.findings.size() > known && diagnosis.findings[known].cause.ends_with("-missing");
  report_to_stderr(diagnosis);
  if (!diagnosis.has(Severity::error)) return 0;
  return cannot_start ? kCouldNotStart : kExitFailed;
}

std::vector<MpiNode> mpi_nodes(const Situation& situation, const JobSettings& settings,
                               const std::vector<RankPlace>& ranks) {
  std::vector<MpiNode> nodes;
  for (const RankPlace& rank : ranks) {
    if (!nodes.empty() && nodes.back().node == rank.node) {
      ++nodes.back().ranks;
      continue;
    }
    nodes.push_back(
        {.node = rank.node, .address = launch_address(situation.fabric, situation.plan, rank.node)});
    if (settings.changes.contains(rank.node)) nodes.back().changes = settings.changes.at(rank.node);
  }
  return nodes;
}

// Only a cause that the output settles. Which rank ended, and how, has been said already.
void explain_failure(const Snapshot& snapshot, const std::vector<RankPlace>& ranks, const Relay& relay) {
  const explain::Knowledge knowledge(explain::built_in_files());
  explain::LogReader reader(knowledge);
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    for (const Stream stream : {Stream::output, Stream::errors}) {
      reader.begin({.name = fmt::format("rank {} on {}", rank, snapshot.name(ranks[rank].node)),
                    .origin = {snapshot.name(ranks[rank].node), static_cast<int64_t>(rank)},
                    .whole = false});
      reader.add(relay.last_words(rank, stream));
    }
  }
  const auto findings = explain_log(reader.finish(), knowledge, {.failed = true}).findings;
  if (findings.empty()) return;
  const Finding& root = findings[0].finding;
  if (root.confidence != Confidence::possible && root.cause != "rank-died")
    report_to_stderr({.findings = {root}});
}

int launch(Cluster& cluster, const RunOptions& options) {
  const JobRequest& job = options.job;
  SurveyRequest survey = survey_for_plan(options.target);
  survey.gpus |= !job.per_node || launcher_counts_devices(job.command);
  survey.mpi |= job.mpi;
  survey.program = job.command[0];
  survey.directory = working_directory();
  const auto examined = examine(cluster, request_for(options.target), survey, Depth::plan);
  cluster.stop_showing_activity();
  if (cluster.interruption() != 0) return -cluster.interruption();
  if (!examined) return complain(examined.error());
  const Snapshot& snapshot = *examined;
  const Assessment assessment(snapshot, Depth::plan);
  if (const int status = report_obstacles(assessment, job)) return status;

  const Situation& situation = assessment.situation;
  const JobSettings settings = settle_job_settings(snapshot, situation.fabric, situation.plan);
  std::optional<RayLayout> ray;
  if (job.ray) ray = lay_out_ray(snapshot, situation.plan, settings, job, random_hex(4), random_hex(32));
  const auto laid_out =
      ray ? std::vector{ray->driver} : lay_out_ranks(snapshot, situation.plan, settings, job);
  if (!laid_out) return complain(laid_out.error());
  const std::vector<RankPlace>& ranks = *laid_out;
  for (const std::string& notice : notices_for(situation, settings, job)) remark(notice);
  for (const std::string& warning : find_stale_files(cluster, snapshot, job)) remark(warning);
  if (cluster.interruption() != 0) return -cluster.interruption();

  Relay relay(options.output, ranks.size());
  if (const Status logs = relay.open_logs(); !logs) return complain(logs.error().within("--log-dir"));
  std::optional<MpiLaunch> mpi;
  if (job.mpi)
    mpi.emplace(cluster, *snapshot.facts(ranks[0].node).mpi, mpi_nodes(situation, settings, ranks));
  Supervision supervision = options.supervision;
  supervision.look = watch_for_hangs(cluster, snapshot);
  supervision.at_end = [&](int status) {
    if (status != 0) return;
    for (const std::string& line : describe_daemons(cluster)) relay.say(line);
  };
  const int status = ray ? run_under_ray(cluster, *ray, relay, supervision)
                         : run_job(cluster, with_flight_recorder(ranks, snapshot), mpi ? &*mpi : nullptr,
                                   relay, supervision);
  if (status > 0) explain_failure(snapshot, ranks, relay);
  return status;
}

Status check_run_options(const RunOptions& options) {
  const JobRequest& job = options.job;
  if (job.command.empty() || job.command[0].empty())
    return Error{"name the command after --, such as: allclear run node1 node2 -- python train.py"};
  const std::string variable = job.command[0].substr(0, job.command[0].find('='));
  if (variable != job.command[0] && is_variable_name(variable))
    return Error{fmt::format(
        "{0}=... isn't a program, and no shell reads the command. Put -x {0}=VALUE in front of --",
        variable)};
  if (options.lost_after_seconds < 2 * kHeartbeatSeconds)
    return Error{"--lost-after needs at least 2 seconds"};
  if (job.ray && (job.per_node != 1 || job.mpi))
    return Error{"--ray runs the command once, and Ray places the work; drop --per-node and --mpi"};
  if (job.ray && is_rank_launcher(job.command))
    return Error{"this command starts the ranks itself, and must run once on each node; drop --ray"};
  if (is_rank_launcher(job.command) && (job.per_node != 1 || job.mpi))
    return Error{
        "this command starts the ranks itself, and must run once on each node; drop --per-node and --mpi"};
  return Done{};
}

}  // namespace

int run_run(RunOptions options) {
  if (const Status sound = check_run_options(options); !sound) return complain(sound.error());
  const auto hosts = resolve_hosts(with_working_directory(options.target));
  if (!hosts) return complain(hosts.error());
  const auto environment = choose_user_environment(current_environment(), options.exports);
  if (!environment) return complain(environment.error());
  if (!environment->held_back.empty())
    remark(fmt::format("held back from the ranks, as they look like secrets: {}; -x NAME passes one on",
                       join(environment->held_back, ", ")));
  options.job.exported = environment->exported;
  options.job.scripts = read_shell_scripts(options.job.command);
  const auto synced = read_sync_directories(options.sync);
  if (!synced) return complain(synced.error());
  const bool copies_outside = !options.target.access.image.empty();
  if (const int status = copies_outside ? copy_outside_containers(*hosts, options.target, *synced) : 0)
    return status;

  ClusterOptions settings = cluster_options(options.target);
  settings.inherited = environment->inherited;
  settings.exported = environment->exported;
  settings.timeouts.job_silence_seconds = options.lost_after_seconds;
  settings.timeouts.grace_seconds = options.supervision.grace_seconds;
  const int status = with_cluster(*hosts, settings, [&](Cluster& cluster) {
    const int copied = copies_outside ? 0 : copy_to_nodes(cluster, *synced);
    return copied != 0 ? copied : launch(cluster, options);
  });
  if (status < 0) die_by(-status);
  return status;
}

}  // namespace allclear
