#include "report/node_lists.h"
#include "support/model_cluster.h"
#include "support/testing.h"

namespace allclear {
namespace {

ModelCluster roce_nodes(size_t nodes) {
  ModelCluster cluster(nodes);
  cluster.plug_all("ens1", 1);
  cluster.add_gpus(1);
  for (NodeId node = 0; node < nodes; ++node) cluster.add_rdma(node, "ens1", "mlx5_0");
  return cluster;
}

TEST(Exclusions, AGpuWithUncorrectableErrorsIsNotHealthy) {
  ModelCluster cluster = roce_nodes(3);
  cluster.facts(2).gpus.devices[0].health.uncorrected_errors = 12;
  const Assessment assessment = cluster.check();
  EXPECT_EQ(exclude_list(assessment), "node3\n");
  EXPECT_EQ(healthy_hostfile(assessment), "node1 slots=1\nnode2 slots=1\n");
}

TEST(Exclusions, ALoneNodeThatHangsOrRunsOutOfTimeIsNamed) {
  ModelCluster hanging = roce_nodes(1);
  hanging.tamper = [](CollectiveTrial& trial) {
    trial.error = "it hung";
    for (RankResult& rank : trial.ranks) rank.report.reset();
  };
  EXPECT_EQ(exclude_list(hanging.check()), "node1\n");

  ModelCluster late = roce_nodes(1);
  late.snapshot.out_of_time = true;
  EXPECT_EQ(exclude_list(Assessment(late.snapshot)), "node1\n");
}

TEST(Exclusions, TheUsersSettingCostsNoNode) {
  ModelCluster cluster = roce_nodes(2);
  cluster.export_everywhere("NCCL_NET", "Socket");
  const Assessment assessment = cluster.check();
  EXPECT_EQ(assessment.verdict, Verdict::degraded);
  EXPECT_EQ(exclude_list(assessment), "");
  EXPECT_EQ(healthy_hostfile(assessment), "node1 slots=1\nnode2 slots=1\n");
}

TEST(Exclusions, AFullDiskCostsItsOwnNodeAndNotThoseThatFailWithIt) {
  ModelCluster cluster(3);
  cluster.plug_all("ens1", 1);
  cluster.add_open_mpi();
  cluster.facts(0).system.tmp_free = 0;
  cluster.tamper = [](CollectiveTrial& trial) {
    if (trial.engine == Engine::mpi) trial.error = trial.ranks[2].error = "its peer went away";
  };
  EXPECT_THAT(faults_of(cluster.check()), ElementsAre("disk-full: node1"));
  EXPECT_EQ(exclude_list(cluster.check()), "node1\n");
}

}  // namespace
}  // namespace allclear
