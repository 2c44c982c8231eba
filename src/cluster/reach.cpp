#include "cluster/reach.h"

#include "cluster/fingerprints.h"

namespace allclear {
namespace {

constexpr double kSurveySeconds = 60;

struct Visit {
  Process survey;
  Deadline deadline = Deadline::never();
  std::optional<Facts> facts;
};

// Starts the survey as soon as the agent is up, so that no node waits for another. True once nothing more
// will come.
bool advance(Connection& connection, Visit& visit, const SurveyRequest& request) {
  if (visit.facts) return true;
  if (!connection.is_ready()) return connection.is_closed();
  if (!visit.survey) {
    visit.survey = start_task(connection, "survey");
    visit.survey->send(request);
    visit.deadline = Deadline::in(kSurveySeconds);
  }
  if (!visit.survey->answered() && !visit.deadline.passed()) return false;
  auto facts = visit.survey->receive<Facts>();
  if (!facts) {
    connection.abandon(Stage::survey, facts.error().message);
    return false;
  }
  facts->identity = connection.hello()->identity;
  facts->containment = connection.containment();
  append(facts->settings, connection.hello()->settings);
  visit.facts = std::move(*facts);
  return true;
}

// Only for the user's own file: the system's programs and a Python interpreter may differ by node.
void fingerprint_programs(Cluster& cluster, std::vector<Node>& nodes) {
  std::map<NodeId, FileQuery> queries;
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (!nodes[id].facts || !nodes[id].facts->program) continue;
    const Program& program = *nodes[id].facts->program;
    const bool is_interpreter = !program.python_prefix.empty() && program.path == program.executable;
    if (!program.path.empty() && !is_system_path(program.path) && !is_interpreter)
      queries[id] = {.directory = program.directory, .paths = {program.path}};
  }
  for (const auto& [id, fingerprints] : fingerprint_files(cluster, queries))
    nodes[id].facts->program->fingerprint = fingerprints[0];
}

}  // namespace

std::vector<Node> reach_and_survey(Cluster& cluster, SurveyRequest request) {
  // Launchers hand the first host's name to all the others.

  if (const Host& head = cluster.node(0).host(); !head.address && !IpAddress::parse(head.name))
    request.names = {head.name};

  std::vector<Visit> visits(cluster.size());
  cluster.wait(
      [&] {
        Strings waiting;
        for (NodeId id = 0; id < visits.size(); ++id) {
          if (!advance(cluster.node(id), visits[id], request))
            waiting.push_back(cluster.node(id).host().name);
        }
        cluster.set_activity("reaching " + listed(waiting, 4));
        return waiting.empty();
      },
      Deadline::never());

  std::vector<Node> nodes;
  std::map<std::string, NodeId> known;
  for (Visit& visit : visits) {
    visit.survey.reset();
    const NodeId id = nodes.size();
    const Host host = cluster.node(id).host();
    if (visit.facts && !visit.facts->identity.boot_id.empty()) {
      const Identity& identity = visit.facts->identity;
      // Pods that share their machine's network still have their own GPUs, files and processes.
      const std::string place = identity.boot_id + identity.network_namespace + (host.pod ? host.name : "");
      const auto [entry, is_new] = known.emplace(place, id);
      if (!is_new) {
        nodes[entry->second].aliases.push_back({host, identity.login_address});
        cluster.remove(id);
        continue;
      }
    }
    nodes.push_back({.host = host, .facts = std::move(visit.facts)});
  }
  if (request.program_in_depth && nodes.size() > 1) fingerprint_programs(cluster, nodes);
  record_losses(cluster, nodes);
  return nodes;
}

std::vector<Node> reach_nodes(Cluster& cluster) {
  return reach_and_survey(cluster, {.gpus = false, .libraries = false, .mpi = false, .processes = false});
}

void record_losses(Cluster& cluster, std::vector<Node>& nodes) {
  for (NodeId id = 0; id < nodes.size(); ++id) {
    const Connection& connection = cluster.node(id);
    // The reason is complete only when ssh has exited.
    cluster.wait([&] { return !connection.is_over() || connection.is_closed(); }, Deadline::never());
    if (connection.failure()) nodes[id].failure = connection.failure();
  }
}

}  // namespace allclear
