// Faults that only NCCL itself shows, and the search for them.
#include "support/model_cluster.h"
#include "support/testing.h"

namespace allclear {
namespace {

// Eight GPUs behind an NVSwitch, and eight rails of 400 Gb/s.
ModelCluster servers(size_t nodes) {
  ModelCluster cluster(nodes);
  cluster.add_gpus(8);
  for (int rail = 0; rail < 8; ++rail) {
    cluster.plug_all(fmt::format("p{}", rail), 100 + rail);
    for (NodeId node = 0; node < nodes; ++node) {
      cluster.add_rdma(node, fmt::format("p{}", rail), fmt::format("mlx5_{}", rail));
      cluster.facts(node).rdma.back().rate_gbps = 400;
      cluster.facts(node).rdma.back().pci = {.address = fmt::format("0000:{}1:00.0", rail)};
      cluster.facts(node).gpus.devices[static_cast<size_t>(rail)] = {
          .name = "H100",
          .bus_id = fmt::format("0000:{}2:00.0", rail),
          .processes = std::vector<GpuProcess>{},
          .health = {.fabric_state = kFabricJoined, .fabric_status = 0},
          .nvlinks = 18};
    }
  }
  return cluster;
}

bool takes_part(const CollectiveTrial& trial, NodeId node, size_t gpu) {
  return any(trial.participants, [&](const Participant& each) {
    return each.node == node && (each.gpus.empty() || has(each.gpus, gpu));
  });
}

bool crosses_nodes(const CollectiveTrial& trial) {
  return trial.extent != Extent::each_node && trial.participants.size() > 1;
}

void set_speed(CollectiveTrial& trial, double gigabytes) {
  const int ranks = crosses_nodes(trial) ? static_cast<int>(trial.ranks.size()) : trial.participants[0].ranks;
  for (RankResult& rank : trial.ranks)
    rank.report->seconds =
        static_cast<double>(trial.bytes) * bus_factor(Collective::all_reduce, ranks) / gigabytes / 1e9;
}

void hang(CollectiveTrial& trial) {
  trial.error = "it didn't finish";
  trial.failure = CollectiveFailure::timed_out;
  for (RankResult& rank : trial.ranks) rank.report.reset();
}

TEST(Bisection, FindsAnyOneGpuThatIsSlowOrHangsBetweenNodes) {
  Dice dice(12);
  for (size_t nodes = 3; nodes <= 9; ++nodes) {
    const NodeId node = dice.between(0, nodes - 1);
    const size_t gpu = dice.between(0, 7);
    const bool hangs = nodes % 3 == 1;
    ModelCluster cluster = servers(nodes);
    cluster.tamper = [&](CollectiveTrial& trial) {
      const bool is_hit =
          trial.engine == Engine::nccl && crosses_nodes(trial) && takes_part(trial, node, gpu);
      set_speed(trial, is_hit ? 60 : 370);
      if (is_hit && hangs) hang(trial);
    };
    const Assessment assessment = cluster.check();
    const std::string name = cluster.snapshot.name(node);
    ASSERT_THAT(faults_of(assessment), ElementsAre((hangs ? "unexplained: " : "link-slow: ") + name))
        << nodes;
    EXPECT_THAT(assessment.diagnosis.findings[0].summary,
                HasSubstr(fmt::format("GPU {} (0000:{}2:00.0) of {}.", gpu, gpu, name)));
    EXPECT_LE(cluster.snapshot.collectives.size(), 24U);
  }
}

TEST(Bisection, BlamesNoNodeWhereAllAreSlow) {
  ModelCluster cluster = servers(4);
  cluster.tamper = [](CollectiveTrial& trial) { set_speed(trial, crosses_nodes(trial) ? 100 : 370); };
  const Assessment assessment = cluster.check();
  EXPECT_EQ(assessment.verdict, Verdict::degraded);
  EXPECT_THAT(faults_of(assessment), ElementsAre("unexplained: "));
}

TEST(Bisection, IsNotMisledByOnePause) {
  ModelCluster cluster = servers(4);
  bool has_paused = false;
  cluster.tamper = [&](CollectiveTrial& trial) {
    const bool pauses = trial.extent == Extent::part && !std::exchange(has_paused, true);
    set_speed(trial, pauses ? 5 : crosses_nodes(trial) ? 100 : 370);
  };
  EXPECT_THAT(faults_of(cluster.check()), ElementsAre("unexplained: "));
}

TEST(Bisection, CostsAHealthyClusterOneTrial) {
  ModelCluster cluster = servers(4);
  cluster.tamper = [](CollectiveTrial& trial) { set_speed(trial, 370); };
  EXPECT_EQ(cluster.check().verdict, Verdict::clear);
  EXPECT_THAT(mapped(cluster.snapshot.collectives, [](const CollectiveTrial& trial) { return trial.extent; }),
              ElementsAre(Extent::whole, Extent::each_node));
}

TEST(Rdma, RoceServesWhenAllOfInfinibandHasFailed) {
  ModelCluster cluster(2);
  cluster.plug_all("p0", 100);
  for (NodeId node = 0; node < 2; ++node) {
    cluster.add_rdma(node, "p0", "roce0");
    cluster.facts(node).rdma.push_back(
        {.device = "ib0", .state = "ACTIVE", .link_layer = "InfiniBand", .rate_gbps = 400});
    cluster.facts(node).verbs->opened.emplace_back("ib0");
  }
  cluster.tamper_with_rdma = [](RdmaTrial& trial) {
    if (trial.from.device != "ib0") return;
    trial.stage = RdmaStage::small_write;
    trial.error = "transport retry counter exceeded";
  };
  const Assessment assessment = cluster.check();
  EXPECT_EQ(planned(assessment, 0, "NCCL_IB_HCA"), "=roce0");
  EXPECT_EQ(assessment.verdict, Verdict::degraded);
  EXPECT_THAT(faults_of(assessment), ElementsAre("rdma-unreachable: node1 node2"));
}

TEST(Rdma, PortsOfOneSubnetAreAllTriedWhereArpKeepsThemApart) {
  for (const int arp_ignore : {0, 1}) {
    ModelCluster cluster(2);
    for (NodeId node = 0; node < 2; ++node) {
      for (const size_t port : {0U, 1U}) {
        const std::string name = fmt::format("p{}", port);
        cluster.plug(node, name, "switch", fmt::format("192.168.1.{}/24", 10 * port + node + 1)).arp_ignore =
            arp_ignore;
        cluster.add_rdma(node, name, fmt::format("roce{}", port));
      }
    }
    EXPECT_EQ(planned(cluster.check(), 0, "NCCL_IB_HCA"), arp_ignore == 1 ? "=roce0,roce1" : "=roce0");
  }
}

TEST(Gpus, AnNcclThatWontLoadIsAnErrorAndAnAbsentOneIsNot) {
  ModelCluster cluster(2);
  cluster.plug_all("p0", 100);
  cluster.add_gpus(1);
  ModelCluster without = cluster;
  for (NodeId node = 0; node < 2; ++node) {
    cluster.facts(node).libraries[0].error = "version `GLIBC_2.38' not found";
    without.facts(node).libraries.clear();
  }
  const Assessment assessment = cluster.check();
  EXPECT_EQ(assessment.verdict, Verdict::broken);
  EXPECT_THAT(faults_of(assessment), ElementsAre("library-missing: node1 node2"));
  EXPECT_THAT(faults_of(without.check()), IsEmpty());
}

TEST(Gpus, AStuckSparkIsToldToLoseItsPowerAndAT4AtItsDefaultIsSound) {
  const auto check = [](int clock, int max_clock, std::vector<Finding>& findings) {
    ModelCluster cluster(1);
    cluster.add_gpus(1);
    cluster.tamper = [&](CollectiveTrial& trial) { trial.ranks[0].report->load = {1e-3, clock, max_clock}; };
    findings = cluster.check().diagnosis.findings;
  };
  std::vector<Finding> findings;
  check(585, 1590, findings);
  EXPECT_THAT(findings, IsEmpty());
  check(721, 3003, findings);
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_THAT(findings[0].fix, ElementsAre(HasSubstr("unplug")));
}

TEST(Npus, The310PIsNotTriedBetweenServers) {
  ModelCluster cluster(2);
  cluster.plug_all("p0", 100);
  for (NodeId node = 0; node < 2; ++node) {
    cluster.facts(node).npus = {
        .runtime = "/lib/libacl_rt.so", .visible = 1, .chips = {{.name = "310P3", .link_up = false}}};
    cluster.facts(node).libraries.push_back({.name = "hccl", .path = "/lib/libhccl.so"});
  }
  const Assessment assessment = cluster.check();
  EXPECT_THAT(faults_of(assessment), IsEmpty());
  EXPECT_FALSE(any(cluster.snapshot.collectives,
                   [](const CollectiveTrial& trial) { return trial.engine == Engine::hccl; }));
  EXPECT_TRUE(
      any(assessment.diagnosis.not_checked, [](const NotChecked& gap) { return contains(gap.why, "310P"); }));
}

TEST(Bisection, WrongValuesOfANodeAloneAreAnErrorAlthoughTheWholePassed) {
  ModelCluster cluster = servers(2);
  cluster.tamper = [](CollectiveTrial& trial) {
    set_speed(trial, 370);
    if (trial.extent == Extent::each_node) trial.ranks.back().report->wrong = 1;
  };
  const Assessment assessment = cluster.check();
  EXPECT_THAT(faults_of(assessment), ElementsAre("unexplained: node2"));
  EXPECT_EQ(assessment.verdict, Verdict::broken);
}

}  // namespace
}  // namespace allclear
