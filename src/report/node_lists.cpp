#include "report/node_lists.h"

#include "inventory/ranges.h"

namespace allclear {

std::string healthy_hostfile(const Assessment& assessment) {
  const Situation& situation = assessment.situation;
  const bool blames_nobody = faulty_nodes(assessment.situation, assessment.diagnosis).empty();
  const NodeIds healthy =
      blames_nobody ? situation.fabric.nodes : healthy_nodes(situation, assessment.diagnosis);
  std::string text;
  for (const NodeId node : healthy) {
    const Host& host = situation.snapshot.nodes[node].host;
    const int devices = situation.snapshot.facts(node).accelerators();
    std::string line = host.access.kubectl ? "pod/" : "";
    if (!host.user.empty()) line += host.user + "@";
    line += host.address ? host.address->text() : host.name;
    line += " slots=" + std::to_string(host.slots.value_or(std::max(devices, 1)));
    if (host.ssh_port) line += " port=" + std::to_string(*host.ssh_port);
    text += printable(line) + "\n";
  }
  return text;
}

std::string exclude_list(const Assessment& assessment) {
  const Strings names =
      assessment.situation.snapshot.names(faulty_nodes(assessment.situation, assessment.diagnosis));
  return names.empty() ? "" : printable(join(fold_ranges(names), ",")) + "\n";
}

}  // namespace allclear
