#pragma once

#include "libraries/measurement.h"
#include "libraries/plan.h"
#include "model/finding.h"

namespace allclear {

// A snapshot with what follows from it directly. It is all that a rule sees.
struct Situation {
  explicit Situation(const Snapshot& observed);
  Situation(const Snapshot& observed, Fabric deduced);

  const Snapshot& snapshot;
  Fabric fabric;
  Plan plan;
  Engine engine;  // The one that the verdict rests on.
  std::vector<Measurement> measurements;

  // A fault of the deciding engine, or of one that the user's program uses, is an error. Another's is a
  // warning.
  [[nodiscard]] Severity severity_for(Engine faulty) const;
  // What stands in for the fabric is the network that the nodes also use for everything else.
  [[nodiscard]] bool has_only_general_network() const;
  // Without a network that joins all nodes, whatever stands in its way is an error.
  [[nodiscard]] Severity severity_for_network() const {
    return fabric.layout == Layout::none ? Severity::error : Severity::warning;
  }
  // "node[1-6] and head"
  [[nodiscard]] std::string names(const NodeIds& nodes) const;
  // For a command line: 'node[1-6]' ops@head:2222
  [[nodiscard]] std::string host_arguments(const NodeIds& nodes) const;
  // "enp1s0f1np1 of node2"
  [[nodiscard]] std::string name(const Port& port) const;
  [[nodiscard]] std::string name(const RdmaEnd& end) const;

  // The live nodes whose facts pass.
  template <typename Test>
  [[nodiscard]] NodeIds nodes_where(Test test) const {
    NodeIds found;
    for (const NodeId node : fabric.nodes) {
      if (test(snapshot.facts(node))) found.push_back(node);
    }
    return found;
  }
  // Whether those of any live node do.
  template <typename Test>
  [[nodiscard]] bool any_node(Test test) const {
    return any(fabric.nodes, [&](NodeId node) { return test(snapshot.facts(node)); });
  }
};

// Both give the nodes sorted, each once.
NodeIds distinct(NodeIds nodes);
NodeIds nodes_of(const std::vector<Port>& ports);
// The first few, and then how many more there are.
Strings first_few(Strings lines, size_t most = 6);

}  // namespace allclear
