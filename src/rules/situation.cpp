#include "rules/situation.h"

#include "base/lists.h"
#include "inventory/ranges.h"
#include "libraries/engines.h"

namespace allclear {

Situation::Situation(const Snapshot& observed) : Situation(observed, deduce_fabric(observed)) {}

Situation::Situation(const Snapshot& observed, Fabric deduced)
    : snapshot(observed),
      fabric(std::move(deduced)),
      plan(make_plan(observed, fabric)),
      engine(deciding_engine(observed, fabric)),
      measurements(all_measurements(observed, fabric)) {}

std::string Situation::names(const NodeIds& nodes) const {
  return listed(fold_ranges(snapshot.names(nodes)));
}

std::string Situation::host_arguments(const NodeIds& nodes) const {
  const Strings arguments =
      mapped(nodes, [&](NodeId node) { return host_argument(snapshot.nodes[node].host); });
  return join(mapped(fold_ranges(arguments), shell_quote), " ") +
         (nodes.empty() ? "" : access_options(snapshot.nodes[nodes[0]].host.access));
}

std::string Situation::name(const Port& port) const {
  return port.interface + " of " + snapshot.name(port.node);
}

std::string Situation::name(const RdmaEnd& end) const {
  return end.device + " of " + snapshot.name(end.node);
}

Severity Situation::severity_for(Engine faulty) const {
  return faulty == engine || program_uses(snapshot, faulty) ? Severity::error : Severity::warning;
}

bool Situation::has_only_general_network() const {
  return all(fabric.chosen, [&](const Rail& rail) {
    return any(rail.members, [&](const Endpoint& member) {
      return holds_default_route(snapshot.facts(member.port.node), member.port.interface);
    });
  });
}

NodeIds distinct(NodeIds nodes) {
  std::sort(nodes.begin(), nodes.end());
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

NodeIds nodes_of(const std::vector<Port>& ports) {
  return distinct(mapped(ports, [](const Port& port) { return port.node; }));
}

Strings first_few(Strings lines, size_t most) {
  if (lines.size() <= most + 1) return lines;
  const size_t more = lines.size() - most;
  lines.resize(most);
  lines.push_back(fmt::format("... and {} more", more));
  return lines;
}

}  // namespace allclear
