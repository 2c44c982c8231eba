#include "libraries/tuning_fit.h"
#include "support/model_cluster.h"
#include "support/testing.h"

namespace allclear {
namespace {

TEST(SafeSettings, RdmaThatWasNeverTriedStaysOn) {
  ModelCluster cluster(2);
  cluster.add_gpus(1);
  for (NodeId node = 0; node < 2; ++node) {
    cluster.plug(node, "far", fmt::format("wire{}", node), fmt::format("10.9.{}.1/31", node));
    cluster.add_rdma(node, "far", "mlx5_0");
  }
  const Assessment assessment = cluster.check();
  EXPECT_EQ(planned(assessment, 0, "NCCL_IB_DISABLE"), "(none)");
  EXPECT_EQ(planned(assessment, 0, "UCX_NET_DEVICES"), "(none)");
}

TEST(SafeSettings, NvshmemStillTakesTheNearestCard) {
  ModelCluster cluster(2);
  cluster.plug_all("p0", 100);
  for (NodeId node = 0; node < 2; ++node) cluster.add_rdma(node, "p0", "mlx5_0");
  const Assessment assessment = cluster.check();
  EXPECT_EQ(planned(assessment, 0, "NVSHMEM_HCA_LIST"), "mlx5_0:1");
  EXPECT_EQ(planned(assessment, 0, "NVSHMEM_ENABLE_NIC_PE_MAPPING"), "(none)");
}

TEST(SafeSettings, ATuningFitsOnlyItsLibraryAndHardware) {
  ModelCluster cluster(2);
  cluster.add_gpus(1);
  const TunedCluster tuning = tuning_for(cluster.snapshot, Engine::nccl, {{"NCCL_BUFFSIZE", "8"}});
  const auto applied_after = [&](const std::function<void(Facts&)>& change) {
    Snapshot snapshot = cluster.snapshot;
    change(*snapshot.nodes[1].facts);
    apply_tunings({tuning}, snapshot);
    EXPECT_EQ(snapshot.request.tuning_notices.size(), 1U);
    return snapshot.request.tuned.size();
  };
  EXPECT_EQ(applied_after([](Facts& facts) { facts.system.kernel = "newer"; }), 1U);
  EXPECT_EQ(applied_after([](Facts& facts) { facts.libraries[0].version = "2.30.1"; }), 0U);
  EXPECT_EQ(applied_after([](Facts& facts) { facts.gpus.devices[0].name = "H100"; }), 0U);
}

}  // namespace
}  // namespace allclear
