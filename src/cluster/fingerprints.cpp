#include "cluster/fingerprints.h"

namespace allclear {
namespace {

constexpr double kFingerprintSeconds = 10;

}  // namespace

std::map<NodeId, Strings> fingerprint_files(Cluster& cluster, const std::map<NodeId, FileQuery>& queries) {
  std::vector<Process> tasks(cluster.size());
  for (const auto& [node, query] : queries) {
    tasks[node] = start_task(cluster.node(node), "files");
    tasks[node]->send(query);
  }
  cluster.wait_for_answers(tasks, kFingerprintSeconds);
  std::map<NodeId, Strings> answers;
  for (const auto& [node, query] : queries) {
    const auto answer = tasks[node]->receive<FileFingerprints>();
    if (answer && answer->fingerprints.size() == query.paths.size()) answers[node] = answer->fingerprints;
  }
  return answers;
}

}  // namespace allclear
