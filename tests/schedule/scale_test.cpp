#include "report/terminal_report.h"
#include "support/model_cluster.h"
#include "support/testing.h"

namespace allclear {
namespace {

TEST(Scale, TheReportStaysWithinAScreen) {
  ModelCluster cluster = large_cluster(128);
  const Assessment assessment = cluster.check();
  EXPECT_THAT(faults_of(assessment),
              ElementsAre("link-slow: node6 node106", "nodes-differ: node10 node60 node110"));
  const std::string report = terminal_report(assessment, {});
  EXPECT_THAT(report, HasSubstr("node[1-128]"));
  EXPECT_LE(lines(report).size(), 60U) << report;
}

}  // namespace
}  // namespace allclear
