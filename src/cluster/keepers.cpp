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
    if (!cluster.node(node).is_ready()) continue;
    tasks[node] = start_task(cluster.node(node), "repair");
    tasks[node]->send(request);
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
  if (!requests.empty() && password_) {
    for (auto& entry : requests) entry.second.password = password_;
    // One node first, so that a mistyped password counts against no more than one account.
    const auto tried = requests.extract(requests.begin());
    reports[tried.key()] = exchange(cluster, {{tried.key(), tried.mapped()}}).at(tried.key());
    if (!reports[tried.key()].error.empty()) requests.clear();
    for (const auto& [node, report] : exchange(cluster, requests)) reports[node] = report;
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
