#include "cluster/examine.h"

#include "base/files.h"
#include "cluster/collective_trial.h"
#include "cluster/device_trials.h"
#include "cluster/network_trials.h"
#include "cluster/reach.h"
#include "libraries/tuning_fit.h"
#include "model/dates.h"
#include "model/tuning.h"
#include "schedule/repeats.h"

namespace allclear {
namespace {

template <typename Trial>
void run_with_repeats(Cluster& cluster, std::vector<Trial>& trials,
                      void (*run)(Cluster&, std::vector<Trial>&)) {
  const std::vector<Trial> requested = trials;
  run(cluster, trials);
  std::vector<Trial*> failed;
  std::vector<Trial> repeats;
  for (size_t i = 0; i < trials.size(); ++i) {
    if (!deserves_repeat(trials[i])) continue;
    failed.push_back(&trials[i]);
    repeats.push_back(requested[i]);
  }
  if (repeats.empty() || cluster.stopped()) return;
  run(cluster, repeats);
  for (size_t i = 0; i < repeats.size(); ++i) settle_with_repeat(*failed[i], repeats[i]);
}

void take_step(Cluster& cluster, Step step, Snapshot& snapshot) {
  if (auto* round = std::get_if<ProbeRound>(&step)) {
    run_probes(cluster, *round);
    if (!cluster.stopped()) snapshot.probe_rounds.push_back(std::move(*round));
  } else if (auto* links = std::get_if<std::vector<LinkTrial>>(&step)) {
    run_with_repeats(cluster, *links, run_links);
    if (!cluster.stopped()) append(snapshot.links, *links);
  } else if (auto* writes = std::get_if<std::vector<RdmaTrial>>(&step)) {
    run_with_repeats(cluster, *writes, run_rdma_links);
    if (!cluster.stopped()) append(snapshot.rdma_links, *writes);
  } else if (auto* devices = std::get_if<std::vector<DeviceTrial>>(&step)) {
    run_device_trials(cluster, *devices);
    if (!cluster.stopped()) append(snapshot.device_trials, *devices);
  } else {
    auto& trial = std::get<CollectiveTrial>(step);
    run_collective(cluster, snapshot, trial);
    if (!cluster.stopped() || trial.finished()) snapshot.collectives.push_back(std::move(trial));
  }
}

// A trial can fail because a node has died, before its silence has lasted long enough to say so.
// Asking all nodes for an answer settles that, so that the loss is blamed and not the link or the library.
void ping_all_nodes(Cluster& cluster) {
  for (NodeId node = 0; node < cluster.size(); ++node) cluster.node(node).sweep(0);
  cluster.wait(
      [&] {
        Strings silent;
        for (NodeId node = 0; node < cluster.size(); ++node) {
          const Connection& connection = cluster.node(node);
          if (connection.is_ready() && !connection.survivors()) silent.push_back(connection.host().name);
        }
        cluster.set_activity("waiting for " + listed(silent, 4));
        return silent.empty();
      },
      Deadline::never());
}

}  // namespace

Controller this_controller() {
  return {.host_name = host_name(),
          .user = user_name(),
          .home = get_variable("HOME"),
          .executable = link_target(kThisProgram)};
}

Result<Snapshot> examine(Cluster& cluster, const CheckRequest& request, const SurveyRequest& survey,
                         Depth depth) {
  const double start = now();
  Snapshot snapshot{.allclear_version = ALLCLEAR_VERSION, .date = current_date(), .request = request};
  snapshot.nodes = reach_and_survey(cluster, survey);
  snapshot.controller = this_controller();
  const auto tunings = load_tuning(tuning_path(), snapshot.host_names());
  if (!tunings) return Error{tunings.error().message + "; correct or delete that file"};
  apply_tunings(*tunings, snapshot);
  snapshot.out_of_time = any(snapshot.nodes, [](const Node& node) { return !node.facts && !node.failure; });
  Scheduler scheduler(depth);
  while (!request.passive && !snapshot.out_of_time && cluster.interruption() == 0) {
    auto step = scheduler.next(snapshot);
    if (!step) break;
    snapshot.out_of_time = cluster.out_of_time();
    if (snapshot.out_of_time) break;
    const size_t links_before = snapshot.links.size();
    take_step(cluster, std::move(*step), snapshot);
    const auto new_links = snapshot.links.begin() + static_cast<ptrdiff_t>(links_before);
    if (std::any_of(new_links, snapshot.links.end(), [](const LinkTrial& link) { return !link.passed(); })) {
      ping_all_nodes(cluster);
    }
    record_losses(cluster, snapshot.nodes);
  }
  const bool lost_nodes = snapshot.live_nodes().size() < snapshot.nodes.size();
  if (lost_nodes && cluster.overslept()) return Error{*cluster.overslept() + "; run it again"};
  mask_secrets(snapshot);
  snapshot.seconds = now() - start;
  return snapshot;
}

void time_links(Cluster& cluster, Snapshot& snapshot) {
  snapshot.links.clear();
  snapshot.rdma_links.clear();
  Scheduler scheduler(Depth::links);
  while (!cluster.stopped()) {
    auto step = scheduler.next(snapshot);
    if (!step) break;
    take_step(cluster, std::move(*step), snapshot);
    record_losses(cluster, snapshot.nodes);
  }
}

}  // namespace allclear
