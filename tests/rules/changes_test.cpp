#include "rules/changes.h"

#include "rules/passive.h"
#include "support/model_cluster.h"
#include "support/testing.h"

namespace allclear {
namespace {

using Edit = std::function<void(ModelCluster&)>;

struct SinceBaseline {
  Strings worse;
  Strings other;
  Verdict verdict;
};

ModelCluster three_gpu_nodes() {
  ModelCluster cluster(3);
  cluster.plug_all("ens1", 1);
  cluster.add_gpus(1);
  for (NodeId node = 0; node < 3; ++node) cluster.facts(node).gpus.driver_version = "570.1";
  return cluster;
}

SinceBaseline compared(ModelCluster earlier, ModelCluster later) {
  const Assessment baseline = earlier.check();
  Assessment now = later.check();
  const auto history = compare_with_earlier(baseline, now);
  SinceBaseline result{.verdict = now.verdict};
  for (const Change& change : history->changes) {
    const std::string text =
        fmt::format("{} {}: {} -> {}", change.node, change.what, change.before, change.after);
    (change.is_worse() ? result.worse : result.other).push_back(text);
  }
  return result;
}

SinceBaseline after_edit(const Edit& edit) {
  ModelCluster later = three_gpu_nodes();
  edit(later);
  return compared(three_gpu_nodes(), std::move(later));
}

void slow_all_links(ModelCluster& cluster, double busy_share) {
  cluster.tamper_with_link = [busy_share](LinkTrial& link) {
    link.seconds *= 4;
    link.busy_share = busy_share;
  };
}

TEST(Changes, TheSameClusterHasNone) {
  const SinceBaseline since = after_edit([](ModelCluster& /*cluster*/) {});
  EXPECT_THAT(since.worse, IsEmpty());
  EXPECT_THAT(since.other, IsEmpty());
  EXPECT_EQ(since.verdict, Verdict::clear);
}

TEST(Changes, AnUpdateOfAllNodesIsListedAndNoFault) {
  const SinceBaseline since = after_edit([](ModelCluster& cluster) {
    for (NodeId node = 0; node < 3; ++node) cluster.facts(node).gpus.driver_version = "580.2";
    cluster.export_everywhere("NCCL_DEBUG", "WARN");
  });
  EXPECT_THAT(since.worse, IsEmpty());
  EXPECT_EQ(since.other.size(), 6U);
  EXPECT_THAT(since.other, Contains("node2 GPU driver: 570.1 -> 580.2"));
  EXPECT_THAT(since.other, Contains("node3 setting NCCL_DEBUG: not set -> WARN"));
}

TEST(Changes, AnUpdateOfOneNodeIsWorseByItsFinding) {
  const SinceBaseline since =
      after_edit([](ModelCluster& cluster) { cluster.facts(1).gpus.driver_version = "580.2"; });
  EXPECT_THAT(since.worse, ElementsAre("node2 finding nodes-differ: none -> warning"));
  EXPECT_EQ(since.verdict, Verdict::usable);
}

TEST(Changes, AllLinksAtAQuarterAreWorseUnlessACpuWasTheLimit) {
  const SinceBaseline since = after_edit([](ModelCluster& cluster) { slow_all_links(cluster, 0); });
  EXPECT_THAT(since.worse, Contains("node1 TCP speed of ens1: 8 Gb/s -> 2 Gb/s"));
  EXPECT_EQ(since.verdict, Verdict::degraded);
  EXPECT_THAT(after_edit([](ModelCluster& cluster) { slow_all_links(cluster, 1); }).worse, IsEmpty());
}

TEST(Changes, OneSlowPortIsNotBlamedOnItsNeighbours) {
  const SinceBaseline since = after_edit([](ModelCluster& cluster) {
    cluster.network.rates[{1, "ens1"}] = 2e9;
  });
  const auto speeds =
      filtered(since.worse, [](const std::string& text) { return contains(text, "TCP speed"); });
  EXPECT_THAT(speeds, ElementsAre("node2 TCP speed of ens1: 8 Gb/s -> 2 Gb/s"));
}

TEST(Changes, APortThatLeavesASwitchIsOneChangeOfCabling) {
  const SinceBaseline since = after_edit([](ModelCluster& cluster) {
    cluster.network.wires[{2, "ens1"}] = "elsewhere";
  });
  const auto is_of_cabling = [](const std::string& text) { return contains(text, " cabling of "); };
  EXPECT_THAT(filtered(since.worse, is_of_cabling),
              ElementsAre("node3 cabling of ens1: ens1 of node1 and ens1 of node2 -> no other node"));
  EXPECT_THAT(filtered(since.other, is_of_cabling), IsEmpty());
}

TEST(Changes, WhatTheSurveyCouldNotReadIsNoChange) {
  ModelCluster earlier = three_gpu_nodes();
  for (NodeId node = 0; node < 3; ++node) earlier.facts(node).gpus.devices[0].nvlinks = 18;
  ModelCluster later = three_gpu_nodes();
  later.facts(0).gpus.devices[0].nvlinks = 12;
  EXPECT_THAT(compared(std::move(earlier), std::move(later)).worse,
              ElementsAre(testing::AllOf(HasSubstr("node1 NVLinks of GPU"), HasSubstr("18 -> 12"))));
}

TEST(Changes, NodesAreMatchedByNameAndFewerOfThemAreNoLoss) {
  ModelCluster later(2);
  later.plug_all("ens1", 1);
  ModelCluster earlier(3);
  earlier.plug_all("ens1", 1);
  const SinceBaseline since = compared(std::move(earlier), std::move(later));
  EXPECT_THAT(since.worse, IsEmpty());
  EXPECT_THAT(since.other, ElementsAre("node3 node: reached -> not named"));
}

Assessment passively(ModelCluster& cluster) {
  cluster.snapshot.request.passive = true;
  return assess_check(cluster.snapshot);
}

TEST(Passive, AHealthyClusterBesideAJobIsUnknownAndNeverClear) {
  ModelCluster cluster = three_gpu_nodes();
  Gpu& gpu = cluster.facts(0).gpus.devices[0];
  gpu.memory_bytes = int64_t{80} << 30;
  gpu.free_bytes = 0;
  const Assessment assessment = passively(cluster);
  EXPECT_THAT(faults_of(assessment), IsEmpty());
  EXPECT_EQ(verdict_name(cluster.snapshot, assessment.verdict), "unknown");
}

TEST(Passive, NamesWhatTheNodesSayOfThemselves) {
  ModelCluster cluster = three_gpu_nodes();
  cluster.plug_all("ens2", 2);
  cluster.plug(0, "spare", "nothing", "").carrier = false;
  cluster.facts(0).interfaces[1].mtu = 9000;
  cluster.facts(1).interfaces[2].carrier = false;
  cluster.facts(2).gpus.devices[0].health.uncorrected_errors = 2;
  EXPECT_THAT(faults_of(passively(cluster)),
              ElementsAre("link-down: node2", "mtu-mismatch: node1", "gpu-fault: node3"));
}

}  // namespace
}  // namespace allclear
