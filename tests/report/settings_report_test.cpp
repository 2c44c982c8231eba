#include "report/settings_report.h"

#include "support/model_cluster.h"
#include "support/testing.h"

namespace allclear {
namespace {

TEST(SettingsReport, WarnsThatOneScriptCannotTellNamesakesApart) {
  ModelCluster cluster(2);
  cluster.plug_all("p0", 100);
  const auto remarks = [&] {
    const Assessment assessment = cluster.check();
    return settings_report(assessment.situation, {0, 1}, SettingsFormat::shell).remarks;
  };
  EXPECT_THAT(remarks(), IsEmpty());
  for (NodeId node = 0; node < 2; ++node) cluster.facts(node).identity.host_name = "ubuntu";
  EXPECT_THAT(remarks(), testing::ElementsAre(testing::HasSubstr("have the same host name, ubuntu")));
}

}  // namespace
}  // namespace allclear
