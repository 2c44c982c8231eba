// Hardware that is gone or dead leaves no trial to fail, and must not be cleared for that.
#include "causes/catalogue.h"
#include "libraries/job_settings.h"
#include "support/model_cluster.h"
#include "support/testing.h"

namespace allclear {
namespace {

RdmaPort infiniband_card(size_t number, const char* state = "ACTIVE", double gbps = 400) {
  return {.device = fmt::format("mlx5_{}", number),
          .state = state,
          .link_layer = "InfiniBand",
          .rate_gbps = gbps,
          .pci = PciDevice{.address = fmt::format("0000:{}1:00.0", number)}};
}

ModelCluster infiniband_nodes(size_t nodes, size_t gpus, size_t cards) {
  ModelCluster cluster(nodes);
  cluster.add_gpus(gpus);
  for (NodeId node = 0; node < nodes; ++node) {
    for (Gpu& gpu : cluster.facts(node).gpus.devices) gpu.name = "L40S";
    for (size_t card = 0; card < cards; ++card) cluster.facts(node).rdma.push_back(infiniband_card(card));
  }
  return cluster;
}

TEST(MissingCards, ANodeThatHasLostOneOrAllIsNamed) {
  for (const size_t nodes : {2U, 5U}) {
    for (const size_t cards_left : {3U, 0U}) {
      ModelCluster cluster = infiniband_nodes(nodes, 4, 4);
      cluster.facts(1).rdma.resize(cards_left);
      const Assessment assessment = cluster.check();
      EXPECT_THAT(faults_of(assessment), ElementsAre("rdma-device-missing: node2"));
      EXPECT_EQ(assessment.verdict, Verdict::degraded);
    }
  }
}

TEST(MissingCards, ARocePortThatIsDownAndHasNoAddressIsNamed) {
  ModelCluster cluster = infiniband_nodes(3, 2, 2);
  for (NodeId node = 0; node < 3; ++node) {
    for (RdmaPort& port : cluster.facts(node).rdma) port.link_layer = "Ethernet";
  }
  cluster.facts(2).rdma[1].state = "DOWN";
  EXPECT_THAT(faults_of(cluster.check()), ElementsAre("link-down: node3"));
}

TEST(MissingCards, AFurtherCardOrAnotherKindOfNodeIsNoFault) {
  ModelCluster with_storage = infiniband_nodes(3, 4, 5);
  with_storage.facts(0).rdma.pop_back();
  EXPECT_THAT(faults_of(with_storage.check()), IsEmpty());

  ModelCluster pair = infiniband_nodes(2, 8, 2);
  pair.facts(0).rdma.push_back(infiniband_card(2));
  EXPECT_THAT(faults_of(pair.check()), IsEmpty());

  ModelCluster mixed = infiniband_nodes(3, 4, 4);
  mixed.facts(0).gpus.devices.resize(2);
  mixed.facts(0).rdma.resize(2);
  EXPECT_THAT(faults_of(mixed.check()), ElementsAre("nodes-differ: node1"));
}

TEST(InfiniBand, AnActiveStoragePortDoesNotHideAFabricWithoutASubnetManager) {
  ModelCluster cluster = infiniband_nodes(2, 4, 1);
  for (NodeId node = 0; node < 2; ++node) {
    for (size_t card = 1; card <= 4; ++card)
      cluster.facts(node).rdma.push_back(infiniband_card(card, "INIT"));
  }
  const Assessment assessment = cluster.check();
  ASSERT_THAT(faults_of(assessment), ElementsAre("link-down: node1 node2"));
  EXPECT_THAT(assessment.diagnosis.findings[0].fix, Contains(HasSubstr("subnet manager")));
}

TEST(InfiniBand, ASparePortThatWaitsIsNoFault) {
  ModelCluster cluster = infiniband_nodes(2, 4, 4);
  for (NodeId node = 0; node < 2; ++node) cluster.facts(node).rdma.push_back(infiniband_card(4, "INIT"));
  EXPECT_THAT(faults_of(cluster.check()), IsEmpty());
}

TEST(Ports, OneThatHasLostItsAddressWithItsCarrierIsKnownByItsName) {
  // Two nodes may have a cable of their own.
  for (const size_t nodes : {3U, 4U}) {
    ModelCluster cluster(nodes);
    cluster.plug_all("ens1", 1);
    cluster.plug(0, "ens2", "", "").carrier = false;
    for (NodeId node = 1; node < nodes; ++node)
      cluster.plug(node, "ens2", "second", fmt::format("192.168.2.{}/24", node));
    EXPECT_EQ(faults_of(cluster.check()), nodes == 3 ? Strings{} : Strings{"link-down: node1"});
  }
}

TEST(Pairs, AStreamOfAllPairsThatBreaksOffIsAnError) {
  ModelCluster cluster(4);
  cluster.plug_all("ens1", 1);
  cluster.snapshot.request.all_pairs = true;
  cluster.tamper_with_link = [](LinkTrial& link) {
    if (link.from.port == Port{0, "ens1"} && link.to.port.node == 2) link.error = "Connection reset by peer";
  };
  const Assessment assessment = cluster.check();
  EXPECT_THAT(faults_of(assessment), ElementsAre("unexplained: node1 node3"));
  EXPECT_EQ(assessment.verdict, Verdict::broken);
}

TEST(Cards, ThatTheUsersSettingLeavesUnusedGetANoticeBeforeAJob) {
  for (const auto& [name, value] : {std::pair("NCCL_IB_DISABLE", "1"), std::pair("NCCL_NET", "Socket")}) {
    ModelCluster cluster = infiniband_nodes(2, 2, 2);
    cluster.export_everywhere(name, value);
    const Assessment assessment = cluster.check();
    const Situation& situation = assessment.situation;
    EXPECT_THAT(settle_job_settings(situation.snapshot, situation.fabric, situation.plan).notices,
                ElementsAre(testing::AllOf(HasSubstr(name), HasSubstr("NCCL then uses TCP"))));
  }
}

TEST(Gpus, ThatHaveLostTheirKernelModuleAreNotCleared) {
  ModelCluster cluster(1);
  cluster.facts(0).gpus = {.driver_installed = true, .error_code = 100};
  EXPECT_EQ(cluster.check().verdict, Verdict::clear) << "a node without GPUs may share its image with others";
  cluster.facts(0).gpus.without_module = {"0000:01:00.0"};
  const Assessment assessment = cluster.check();
  ASSERT_THAT(faults_of(assessment), ElementsAre("driver-mismatch: node1"));
  EXPECT_THAT(assessment.diagnosis.findings[0].fix[0], HasSubstr("modprobe nvidia"));
  EXPECT_EQ(assessment.verdict, Verdict::broken);
}

TEST(Gpus, CudaThatFailsToStartIsNeitherClearedNorBlamedOnTheUsersVariable) {
  for (const bool has_variable : {false, true}) {
    ModelCluster cluster(1);
    cluster.facts(0).gpus = {
        .driver_installed = true, .error = "unknown error", .error_code = 999, .nvml_count = 8};
    if (has_variable) cluster.export_everywhere("CUDA_VISIBLE_DEVICES", "0,1");
    const Assessment assessment = cluster.check();
    ASSERT_THAT(faults_of(assessment), ElementsAre("gpu-not-visible: node1"));
    EXPECT_THAT(assessment.diagnosis.findings[0].summary, HasSubstr("CUDA fails to start"));
    EXPECT_EQ(assessment.verdict, Verdict::broken);
  }
}

TEST(Gpus, HalfOfABoardOfV100sLacksNoLinks) {
  const auto faults_with = [](const std::vector<int>& links) {
    ModelCluster cluster(1);
    cluster.add_gpus(links.size());
    for (size_t i = 0; i < links.size(); ++i) {
      cluster.facts(0).gpus.devices[i].name = "Tesla V100-SXM2-16GB";
      cluster.facts(0).gpus.devices[i].nvlinks = links[i];
    }
    return faults_of(cluster.check());
  };
  EXPECT_THAT(faults_with({4, 4, 5, 5}), IsEmpty());
  EXPECT_THAT(faults_with({6, 6, 5, 5}), ElementsAre("nvlink-down: node1"));
}

// A library's own words may lead to any cause, and then only the nodes are known.
TEST(Fixes, ShowNoPlaceholder) {
  const Placeholders values = {{"node", "n1"}, {"nodes", "n1"}, {"hosts", "n1"}};
  for (const Cause& cause : all_causes()) {
    for (const std::string& fix : advice(cause, "", values)) {
      for (const char* placeholder : {" ADDRESS", " DEVICE", " PORT", " SSH ", "sm_SM", "YOUR_"})
        EXPECT_THAT(fix, Not(HasSubstr(placeholder))) << cause.id;
    }
  }
}

}  // namespace
}  // namespace allclear
