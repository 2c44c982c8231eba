// How long the controller thinks about a large cluster. It is no unit test, as those aren't optimised.
#include <cstdio>

#include "base/deadline.h"
#include "report/html_report.h"
#include "report/terminal_report.h"
#include "support/model_cluster.h"

int main() try {
  using namespace allclear;
  for (const size_t nodes : {256U, 1024U, 4096U}) {
    ModelCluster cluster = large_cluster(nodes);
    cluster.check();
    const double checked = now();
    const Assessment assessment(cluster.snapshot);
    const double assessed = now();
    const size_t bytes = terminal_report(assessment, {}).size() + html_report(assessment).size();
    const std::string line = fmt::format(
        "{} nodes: all scheduling {:.2f} s, plan and rules {:.2f} s, {} bytes of reports {:.2f} s", nodes,
        cluster.scheduling_seconds, assessed - checked, bytes, now() - assessed);
    std::puts(line.c_str());
  }
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}
