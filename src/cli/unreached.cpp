#include "cli/unreached.h"

#include "rules/rules.h"

namespace allclear {

Diagnosis diagnose_unreached(const Snapshot& snapshot) {
  Diagnosis diagnosis;
  if (snapshot.live_nodes().size() == snapshot.nodes.size()) return diagnosis;
  const Situation situation(snapshot);
  find_unreached_nodes(situation, diagnosis);
  finish_findings(situation, diagnosis);
  return diagnosis;
}

}  // namespace allclear
