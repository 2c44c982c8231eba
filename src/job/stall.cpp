#include "job/stall.h"

#include <limits>

#include "model/tasks.h"

namespace allclear {
namespace {

constexpr double kObserveSeconds = 15;
constexpr size_t kMaxRasLines = 20;

// "Rank 1 has launched up to operation 5 -- ...", "3 ranks have not launched any operations"
std::optional<int64_t> operations_in(std::string_view line) {
  if (contains(line, "not launched any operations")) return 0;
  const Strings rest = words(after(line, "launched up to operation "));
  return rest.empty() ? std::nullopt : parse_integer(rest[0]);
}

// One MISMATCH block lists the counts of one kind of collective in one communicator.
std::string lagging_in(const Strings& block) {
  int64_t least = std::numeric_limits<int64_t>::max();
  int64_t most = 0;
  for (const std::string& line : block) {
    least = std::min(least, *operations_in(line));
    most = std::max(most, *operations_in(line));
  }
  const Strings behind = mapped(filtered(block,
                                         [&](const std::string& line) {
                                           return line.starts_with("Rank ") && operations_in(line) == least;
                                         }),
                                [](const std::string& line) { return words(line)[1]; });
  if (behind.empty() || least == most) return "";
  return fmt::format("by NCCL's count, {} {} {}: at operation {}, while others are at {}",
                     behind.size() == 1 ? "rank" : "ranks", listed(behind),
                     behind.size() == 1 ? "lags" : "lag", least, most);
}

}  // namespace

Strings read_nccl_status(std::string_view status) {
  Strings complaints;
  Strings conclusions;
  Strings block;
  for (const std::string& raw : lines(std::string(after(status, "\nErrors")) + "\nend")) {
    const std::string line(trim(raw));
    if (operations_in(line)) {
      block.push_back(line);
    } else if (const std::string lagging = lagging_in(std::exchange(block, {})); !lagging.empty()) {
      add_once(conclusions, lagging);
    }
    const bool is_layout =
        line.find_first_not_of('=') == std::string::npos || line == "Warnings" || line == "end";
    if (!is_layout && complaints.size() < kMaxRasLines) complaints.push_back("NCCL: " + line);
  }
  if (complaints.empty() && contains(status, "Communicators")) return {"by NCCL's count, no rank lags"};
  append(complaints, conclusions);
  return complaints;
}

Strings describe_stall(Cluster& cluster, const std::vector<RunningRank>& ranks) {
  std::map<NodeId, ObserveRequest> requests;
  for (const RunningRank& rank : ranks) {
    if (!rank.process->ended()) requests[rank.node].pids.push_back(rank.process->pid());
  }
  std::vector<Process> tasks(cluster.size());
  size_t asked = 0;
  for (auto& [node, request] : requests) {
    request.ask_nccl =
        asked++ < 2;  // Any one process tells of the whole job, unless it is the one that is stuck.
    tasks[node] = start_task(cluster.node(node), "observe");
    tasks[node]->send(request);
  }
  cluster.wait_for_answers(tasks, kObserveSeconds);

  std::map<std::pair<NodeId, int>, std::string> states;
  Strings nccl;
  for (const auto& [node, request] : requests) {
    const ObserveReport report = tasks[node]->receive<ObserveReport>().value_or({});
    for (size_t i = 0; i < std::min(report.states.size(), request.pids.size()); ++i)
      states[{node, request.pids[i]}] = report.states[i];
    if (nccl.empty()) nccl = read_nccl_status(report.nccl_status);
  }
  Strings result;
  for (const RunningRank& rank : ranks) {
    const auto state = states.find({rank.node, rank.process->pid()});
    const std::string text = state != states.end() && rank.process->pid() != 0 ? state->second
                             : rank.process->status()   ? "it " + describe_status(*rank.process->status())
                             : rank.process->pid() == 0 ? "it never started"
                                                        : "its state is unknown";
    result.push_back(
        fmt::format("rank {} on {}: {}", result.size(), cluster.node(rank.node).host().name, text));
  }
  append(result, nccl);
  return result;
}

}  // namespace allclear
