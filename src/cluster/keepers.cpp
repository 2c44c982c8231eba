#include "cluster/keepers.h"

#include "base/lists.h"

namespace allclear {
namespace {

constexpr double kRepairSeconds = 300;

Status errors_of(Cluster& cluster, const std::map<NodeId, RepairReport>& reports) {
  Strings errors;
  for (const auto& [node, report] : reports) {
    if (!report.error.empty()) errors.push_back(cluster.node(node).host().name + ": " + report.error);
  }
  return errors.empty() ? Status(Done{}) : Error{join(errors, "\n")};
}

}  // namespace

std::map<NodeId, RepairReport> Keepers::exchange(Cluster& cluster, Requests requests) {
  cluster.wait(
      [&] {
        return all(requests, [&](const auto& entry) {
          return cluster.node(entry.first).is_ready() || cluster.node(entry.first).is_closed();
        });
      },
      Deadline::never());
  std::vector<Process> tasks(cluster.size());
  for (auto& [node, request] : requests) {
    if (const auto token = tokens_.find(host_argument(cluster.node(node).host())); token != tokens_.end())
      request.token = token->second;
    if (cluster.node(node).is_ready())
      (tasks[node] = start_task(cluster.node(node), "repair"))->send(request);
  }
  cluster.wait_for_answers(tasks, kRepairSeconds);
  std::map<NodeId, RepairReport> reports;
  for (const auto& entry : requests) {
    const auto report =
        tasks[entry.first] ? tasks[entry.first]->receive<RepairReport>() : Error{"it can't be reached"};
    reports[entry.first] = report.value_or({.error = report.error().message});
  }
  return reports;
}

Status Keepers::arm(Cluster& cluster, const NodeIds& nodes, const AskPassword& ask_password) {
  Requests requests;
  for (const NodeId node : nodes) {
    if (!tokens_.contains(host_argument(cluster.node(node).host())))
      requests[node] = {.action = RepairAction::arm};
  }
  auto reports = exchange(cluster, requests);
  std::erase_if(requests, [&](const auto& entry) { return !reports[entry.first].needs_password; });
  if (!requests.empty() && !password_)
    password_ = ask_password(cluster.node(requests.begin()->first).host().name);
  // One node first, so that a mistyped password counts against no more than one account.
  for (const bool alone : {true, false}) {
    if (requests.empty() || !password_) break;
    Requests now = alone ? Requests{*requests.begin()} : requests;
    for (auto& entry : now) entry.second.password = password_;
    for (const auto& [node, report] : exchange(cluster, now)) reports[node] = report;
    if (!reports[now.begin()->first].error.empty()) break;
    requests.erase(now.begin()->first);
  }
  for (const auto& [node, report] : reports) {
    if (report.error.empty()) tokens_[host_argument(cluster.node(node).host())] = report.token;
  }
  return errors_of(cluster, reports);
}

Status Keepers::ask(Cluster& cluster, Requests requests, std::map<NodeId, Strings>* done) {
  const auto reports = exchange(cluster, std::move(requests));
  for (const auto& [node, report] : reports) {
    if (done != nullptr && !report.done.empty()) append((*done)[node], report.done);
  }
  return errors_of(cluster, reports);
}

Keepers::Probed Keepers::probe(Cluster& cluster, Requests requests) {
  Probed result;
  for (const auto& entry : exchange(cluster, std::move(requests))) {
    if (entry.second.taken) append(result.taken, *entry.second.taken);
    result.complete &= entry.second.taken.has_value();
  }
  return result;
}

Status Keepers::ask_all(Cluster& cluster, const RepairRequest& request) {
  Requests requests;
  for (NodeId node = 0; node < cluster.size(); ++node) {
    if (tokens_.contains(host_argument(cluster.node(node).host()))) requests[node] = request;
  }
  return ask(cluster, requests);
}

}  // namespace allclear
