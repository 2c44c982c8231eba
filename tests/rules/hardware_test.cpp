// Faults of hardware that neither the lab nor a stand-in can show.
#include "libraries/gpu_code.h"
#include "rules/bandwidth.h"
#include "support/model_cluster.h"
#include "support/testing.h"

namespace allclear {
namespace {

// Both twins of one cage, at 200 Gb/s behind PCIe 5 x4 each.
ModelCluster sparks() {
  ModelCluster cluster(2);
  cluster.add_gpus(1);
  for (NodeId node = 0; node < 2; ++node) {
    for (const int twin : {0, 1}) {
      cluster.plug(node, fmt::format("p{}", twin), "cable",
                   fmt::format("192.168.10{}.{}/24", twin, node + 1));
      cluster.add_rdma(node, fmt::format("p{}", twin), fmt::format("roce{}", twin));
      cluster.facts(node).rdma.back().rate_gbps = 200;
      cluster.facts(node).rdma.back().pci = {.address = fmt::format("000{}:01:00.1", 2 * twin),
                                             .lanes = 4,
                                             .card_lanes = 4,
                                             .slot_lanes = 4,
                                             .gigatransfers = 32};
    }
    cluster.facts(node).gpus.devices[0].integrated = true;
    cluster.facts(node).gpus.peer_memory_module = false;
  }
  cluster.tamper = [](CollectiveTrial& trial) {
    for (RankResult& rank : trial.ranks) rank.report->seconds = static_cast<double>(trial.bytes) / 22.93e9;
  };
  return cluster;
}

TEST(Sparks, AreClearWithoutGpuDirect) {
  ModelCluster cluster = sparks();
  EXPECT_EQ(cluster.check().verdict, Verdict::clear);
}

TEST(Sparks, InTheSlowStateAreToldToReboot) {
  ModelCluster cluster = sparks();
  cluster.tamper_with_rdma = [](RdmaTrial& trial) { trial.bytes = 13'000'000'000 / 8; };
  const Assessment assessment = cluster.check();
  EXPECT_THAT(faults_of(assessment), ElementsAre("link-slow: node1 node2"));
  EXPECT_THAT(assessment.diagnosis.findings[0].fix, ElementsAre(HasSubstr("Reboot")));
}

TEST(Sparks, WithAnIdleTwinAreDegraded) {
  ModelCluster cluster = sparks();
  cluster.tamper = [](CollectiveTrial& trial) {
    for (RankResult& rank : trial.ranks) rank.report->rdma_sent = {{"roce0", trial.bytes}, {"roce1", 4096}};
  };
  EXPECT_THAT(faults_of(cluster.check()), ElementsAre("rdma-rail-unused: node1 node2"));
}

TEST(Sparks, AreJudgedAgainstTheirOneWire) {
  const std::map<double, Strings> faults = {
      {22.93, {}}, {13.9, {"rdma-rail-unused: "}}, {13.0 / 8, {"unexplained: "}}};
  for (const auto& entry : faults) {
    ModelCluster cluster = sparks();
    cluster.check();
    const Figure figure{.row = {.collective = Collective::all_gather, .count = size_t{1} << 30},
                        .ranks = 2,
                        .timing = {.seconds = 4.294967296 / entry.first}};
    const Assessment assessment(
        cluster.snapshot, Depth::proof, [&](const Situation& situation, Diagnosis& diagnosis) {
          EXPECT_NEAR(*find_ceiling(cluster.snapshot, situation.fabric, situation.measurements[0]).gigabytes,
                      23.15, 0.01);
          judge_sweep(situation, {figure}, {}, diagnosis);
        });
    EXPECT_EQ(faults_of(assessment), entry.second);
    EXPECT_EQ(assessment.verdict, entry.second.empty() ? Verdict::clear : Verdict::degraded);
  }
}

TEST(Pcie, BlamesTheBadLinkButNotANarrowOrUnknownSlot) {
  ModelCluster cluster = sparks();
  cluster.facts(0).rdma[0].pci = {.lanes = 4, .card_lanes = 16, .slot_lanes = 4};
  cluster.facts(0).rdma[1].pci = {.lanes = 4, .card_lanes = 16};
  cluster.facts(1).rdma[1].pci->lanes = 2;
  EXPECT_THAT(faults_of(cluster.check()), ElementsAre("pcie-degraded: node2"));
}

TEST(Rdma, ASwitchThatLosesLargePacketsIsProved) {
  ModelCluster cluster = sparks();
  cluster.tamper_with_rdma = [](RdmaTrial& trial) {
    if (trial.used_mtu > 1024)
      std::tie(trial.stage, trial.error) = std::pair(RdmaStage::large_write, "retries exceeded");
  };
  const Assessment assessment = cluster.check();
  EXPECT_THAT(faults_of(assessment), ElementsAre("mtu-mismatch: node1 node2"));
  EXPECT_EQ(assessment.diagnosis.findings[0].confidence, Confidence::proved);
}

TEST(Rdma, AServerGpuWithoutPeerMemoryOrDmaBuf) {
  ModelCluster cluster = sparks();
  for (NodeId node = 0; node < 2; ++node) {
    Gpu& gpu = cluster.facts(node).gpus.devices[0];
    std::tie(gpu.integrated, gpu.gpudirect_rdma, gpu.dma_buf) = std::tuple(false, true, node == 0);
  }
  EXPECT_THAT(faults_of(cluster.check()), ElementsAre("gpudirect-off: node2"));
}

TEST(Gpus, AJetsonUserOutsideTheVideoGroup) {
  ModelCluster cluster(1);
  cluster.facts(0).system.user = "ops";
  cluster.facts(0).gpus = {
      .driver_installed = true, .error_code = 100, .forbidden = {{"/dev/nvmap", "video"}}};
  const Assessment assessment = cluster.check();
  EXPECT_THAT(faults_of(assessment), ElementsAre("gpu-busy: node1"));
  EXPECT_THAT(assessment.diagnosis.findings[0].fix, ElementsAre(HasSubstr("usermod -aG video ops")));
}

TEST(Gpus, OnlyAHardwareXidIsAFault) {
  ModelCluster cluster = sparks();
  cluster.facts(0).gpus.xids = {{{"000f:01:00", 31}, {"000f:01:00", 13}}};
  cluster.facts(1).gpus.xids = {{{"000f:01:00", 79}}};
  EXPECT_THAT(faults_of(cluster.check()), ElementsAre("gpu-fault: node2"));
}

TEST(GpuCode, RunsWhereNvidiasRulesSay) {
  const auto runs = [](const GpuCode& code, int capability) {
    return fit_of({code}, capability, "13.0") == CodeFit::runs;
  };
  EXPECT_TRUE(runs({false, 120}, 121));
  EXPECT_FALSE(runs({false, 86}, 80));
  EXPECT_FALSE(runs({false, 90}, 100));
  EXPECT_TRUE(runs({true, 80, "", 90}, 121));
  EXPECT_FALSE(runs({true, 90, "a", 90}, 100));
  EXPECT_TRUE(runs({true, 100, "f", 90}, 103));
  EXPECT_FALSE(runs({true, 100, "f", 90}, 120));
}

}  // namespace
}  // namespace allclear
