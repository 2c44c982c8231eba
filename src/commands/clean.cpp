#include "commands/clean.h"

#include "cluster/reach.h"

namespace allclear {
namespace {

constexpr double kAnswerSeconds = 60;

bool is_pending(const FoundProcess& found) {
  return found.standing.left_over && !found.ended && found.survival.empty();
}

// Sends each node its request, if it has one, and hands the answers to `use`.
template <typename Answer, typename Request, typename Use>
void ask_nodes(Cluster& cluster, CleanState& state, const char* task,
               const std::map<NodeId, Request>& requests, Use use) {
  std::vector<Process> tasks(cluster.size());
  for (const auto& [node, request] : requests) {
    tasks[node] = start_task(cluster.node(node), task);
    tasks[node]->send(request);
  }
  cluster.wait_for_answers(tasks, kAnswerSeconds);
  for (const auto& entry : requests) {
    const auto answer = tasks[entry.first]->template receive<Answer>();
    if (answer) use(entry.first, *answer);
    if (!answer && !cluster.stopped())
      cluster.node(entry.first).abandon(Stage::trials, answer.error().message);
  }
  record_losses(cluster, state.snapshot.nodes);
}

// A process that was seen before is judged again: a rank whose launcher has just been ended is left over now.
void record_process(NodeId node, const JobProcess& process, const Strings& users, CleanState& state) {
  FoundProcess* known = first(state.processes, [&](const FoundProcess& each) {
    return each.node == node && each.process.pid == process.pid &&
           each.process.start_ticks == process.start_ticks;
  });
  if (known == nullptr) known = &state.processes.emplace_back(FoundProcess{.node = node});
  known->process = process;
  known->standing = judge_process(process, users);
}

void look_for_processes(Cluster& cluster, const CleanTask& task, CleanState& state) {
  std::map<NodeId, ProcessRequest> requests;
  for (const NodeId node : state.snapshot.live_nodes()) requests[node].names = task.match;
  const auto record = [&](NodeId node, const ProcessSurvey& survey) {
    Strings users = task.users;
    users.push_back(state.snapshot.facts(node).system.user);
    if (survey.unreadable > 0) add_once(state.partly_hidden, node);
    for (const JobProcess& process : survey.processes) record_process(node, process, users, state);
  };
  ask_nodes<ProcessSurvey>(cluster, state, "processes", requests, record);
}

void end_pending(Cluster& cluster, CleanState& state) {
  std::map<NodeId, EndRequest> requests;
  for (const FoundProcess& found : filtered(state.processes, is_pending))
    requests[found.node].processes.push_back(found.process);
  ask_nodes<EndReport>(cluster, state, "end", requests, [&](NodeId node, const EndReport& report) {
    state.removed_files += report.removed_files.size();
    for (FoundProcess& found : state.processes) {
      if (found.node != node || !is_pending(found)) continue;
      const Survivor* survivor =
          first(report.survivors, [&](const Survivor& each) { return each.pid == found.process.pid; });
      found.ended = survivor == nullptr;
      if (survivor != nullptr) found.survival = survivor->why;
    }
  });
}

}  // namespace

size_t CleanState::pending() const {
  return static_cast<size_t>(std::count_if(processes.begin(), processes.end(), is_pending));
}

CleanState find_leftovers(Cluster& cluster, const CleanTask& task) {
  CleanState state;
  state.snapshot.nodes = reach_nodes(cluster);
  look_for_processes(cluster, task, state);
  cluster.stop_showing_activity();
  return state;
}

void end_leftovers(Cluster& cluster, const CleanTask& task, CleanState& state) {
  end_pending(cluster, state);
  look_for_processes(cluster, task, state);
}

}  // namespace allclear
