#include "support/model_cluster.h"
#include "support/testing.h"

namespace allclear {
namespace {

Interface& port_of(ModelCluster& cluster, NodeId node, const std::string& name) {
  return *first(cluster.facts(node).interfaces, [&](const Interface& port) { return port.name == name; });
}

template <typename Change>
void on_each_node(ModelCluster& cluster, Change change) {
  for (NodeId node = 0; node < cluster.snapshot.nodes.size(); ++node) change(node);
}

void claim(ModelCluster& cluster, const std::string& name, int mbps) {
  on_each_node(cluster, [&](NodeId node) {
    port_of(cluster, node, name).pci = PciDevice{};
    port_of(cluster, node, name).speed_mbps = mbps;
  });
}

ModelCluster routed_roce(int64_t first_table) {
  ModelCluster cluster(4);
  cluster.add_gpus(8);
  for (int rail = 0; rail < 2; ++rail) {
    const std::string name = fmt::format("rail{}", rail);
    cluster.route_all(name, 20 + rail, first_table == kMainTable ? kMainTable : first_table + rail);
    on_each_node(cluster, [&](NodeId node) { cluster.add_rdma(node, name, fmt::format("mlx5_{}", rail)); });
  }
  return cluster;
}

TEST(RoutedRails, CarryRoceAndNcclStartsWhereUnboundSocketsGet) {
  for (const auto& [table, sockets] : {std::pair(kMainTable, "=rail0"), std::pair(int64_t{100}, "=eno1")}) {
    ModelCluster cluster = routed_roce(table);
    const Assessment assessment = cluster.check();
    EXPECT_THAT(faults_of(assessment), IsEmpty());
    EXPECT_EQ(planned(assessment, 2, "NCCL_IB_HCA"), "=mlx5_0,mlx5_1");
    EXPECT_EQ(planned(assessment, 2, "NCCL_SOCKET_IFNAME"), sockets);
    EXPECT_EQ(planned(assessment, 2, "NCCL_IB_DISABLE"), "(none)");
  }
}

TEST(RoutedRails, PortsWithoutAnyRouteAreNeverClear) {
  ModelCluster cluster = routed_roce(kMainTable);
  on_each_node(cluster, [&](NodeId node) {
    std::erase_if(cluster.facts(node).routes,
                  [](const Route& route) { return route.gateway && route.interface != "eno1"; });
  });
  EXPECT_EQ(cluster.check().verdict, Verdict::degraded);
  EXPECT_THAT(faults_of(cluster.check()), ElementsAre("no-route: node1 node2 node3 node4"));
}

TEST(RoutedRails, AnAddressOnADummyRidesOnUplinksThatAreNotRoutedThemselves) {
  ModelCluster cluster(3);
  on_each_node(cluster, [&](NodeId node) {
    cluster.route(node, "up0", 20);
    cluster.facts(node).routes.back().destination = *Cidr::parse("10.200.0.0/24");
    cluster.plug(node, "host0", "", fmt::format("10.200.0.{}/32", node + 1)).kind = "dummy";
    cluster.network.wires[{node, "host0"}] = cluster.network.wire_of({node, "up0"});
  });
  const Assessment assessment = cluster.check();
  EXPECT_THAT(faults_of(assessment), IsEmpty());
  EXPECT_EQ(planned(assessment, 0, "GLOO_SOCKET_IFNAME"), "host0");
}

TEST(RdmaRails, AStoragePortOnInfiniBandDoesNotHideRoce) {
  ModelCluster cluster = routed_roce(kMainTable);
  on_each_node(cluster, [&](NodeId node) {
    for (RdmaPort& port : cluster.facts(node).rdma) port.rate_gbps = 400;
    cluster.facts(node).rdma.push_back(
        {.device = "mlx5_8", .state = "ACTIVE", .link_layer = "InfiniBand", .rate_gbps = 100});
    cluster.facts(node).verbs->opened.emplace_back("mlx5_8");
  });
  EXPECT_EQ(planned(cluster.check(), 0, "NCCL_IB_HCA"), "=mlx5_0,mlx5_1");
}

TEST(RdmaRails, CardsThatAreNumberedDifferentlyAllCount) {
  ModelCluster cluster(2);
  cluster.add_gpus(1);
  on_each_node(cluster, [&](NodeId node) {
    for (size_t card = 0; card < 4; ++card)
      cluster.facts(node).rdma.push_back(
          {.device = fmt::format("mlx5_{}", card + 2 * node), .state = "ACTIVE", .link_layer = "InfiniBand"});
  });
  EXPECT_EQ(cluster.check().situation.fabric.rdma.rails.size(), 4U);
}

TEST(LowerDevices, TwoVlansOfOnePortAreOneRailAndTheirParentNeedsNoAddress) {
  ModelCluster cluster(2);
  cluster.plug_all("red", 1);
  cluster.plug_all("blue", 2);
  on_each_node(cluster, [&](NodeId node) {
    cluster.plug(node, "ens1", "native", "");
    for (const char* name : {"red", "blue"}) {
      port_of(cluster, node, name).kind = "vlan";
      port_of(cluster, node, name).lower = "ens1";
    }
  });
  const Assessment assessment = cluster.check();
  EXPECT_THAT(faults_of(assessment), IsEmpty());
  EXPECT_EQ(assessment.situation.fabric.chosen.size(), 1U);
}

TEST(LowerDevices, ABondThatHasLostAPortIsNamed) {
  ModelCluster cluster(3);
  cluster.plug_all("bond0", 1);
  on_each_node(cluster, [&](NodeId node) {
    port_of(cluster, node, "bond0").kind = "bond";
    for (const char* name : {"ens1", "ens2"}) cluster.plug(node, name, "", "").master = "bond0";
  });
  port_of(cluster, 1, "ens2").carrier = false;
  EXPECT_THAT(faults_of(cluster.check()), ElementsAre("link-down: node2"));
}

TEST(LowerDevices, AFabricInAVrfIsNotPassedOver) {
  ModelCluster cluster(2);
  cluster.plug_all("ens1", 1);
  on_each_node(cluster, [&](NodeId node) {
    cluster.plug(node, "backend", "", "").kind = "vrf";
    port_of(cluster, node, "ens1").master = "backend";
  });
  EXPECT_EQ(cluster.check().verdict, Verdict::degraded);
}

TEST(Roles, ASparePortThatTellsItsSpeedIsNoForgottenRail) {
  ModelCluster cluster(3);
  cluster.plug_all("ens1", 1);
  on_each_node(cluster, [&](NodeId node) { cluster.plug(node, "eno2", "provisioning", ""); });
  claim(cluster, "ens1", 100000);
  claim(cluster, "eno2", 1000);
  EXPECT_EQ(cluster.check().verdict, Verdict::clear);
}

TEST(Roles, StreamsTellASlowNetworkFromOneSlowNodeInACheckAndAtALaunch) {
  for (const Depth depth : {Depth::plan, Depth::proof}) {
    for (const size_t slow_nodes : {1U, 4U}) {
      ModelCluster cluster(4);
      cluster.plug_all("ens1", 1);
      for (NodeId node = 0; node < slow_nodes; ++node) cluster.network.rates[{node, "ens1"}] = 1e8;
      EXPECT_EQ(planned(cluster.check(depth), 0, "GLOO_SOCKET_IFNAME"), slow_nodes == 1 ? "ens1" : "eno1");
    }
  }
}

TEST(Roles, TheUserSettlesThem) {
  const auto ports_with = [](const FabricChoice& choice) {
    ModelCluster cluster(2);
    cluster.plug_all("ens1", 1);
    cluster.plug_all("stor0", 2);
    cluster.snapshot.request.fabric = choice;
    const Assessment assessment = cluster.check();
    return assessment.verdict == Verdict::broken ? "broken" : planned(assessment, 0, "GLOO_SOCKET_IFNAME");
  };
  EXPECT_EQ(ports_with({}), "ens1,stor0");
  EXPECT_EQ(ports_with({.refused = {"stor*"}}), "ens1");
  EXPECT_EQ(ports_with({.wanted = {"192.168.2.0/24"}}), "stor0");
  EXPECT_EQ(ports_with({.wanted = {"eno1", "ens1"}}), "eno1,ens1");
  EXPECT_EQ(ports_with({.wanted = {"esn1"}}), "broken");
  EXPECT_EQ(ports_with({.refused = {"*"}}), "broken");
}

TEST(Pairs, AnyOneThatIsBlockedIsAnErrorUpTo64Nodes) {
  for (const auto& [nodes, banned] : {std::pair(8U, 0U), std::pair(8U, 4U), std::pair(64U, 41U)}) {
    ModelCluster cluster(nodes);
    cluster.plug_all("ens1", 1);
    cluster.plug_all("ens2", 2);
    cluster.network.filters = {{.node = 5, .source = port_of(cluster, banned, "ens2").ipv4()->ip}};
    EXPECT_EQ(cluster.check().verdict, Verdict::broken);
    EXPECT_THAT(faults_of(cluster.check()), ElementsAre("firewall: node6"));
  }
}

TEST(Pairs, BeyondThatTheReportSaysThatTheyWereSampled) {
  ModelCluster cluster(65);
  cluster.plug_all("ens1", 1);
  EXPECT_THAT(cluster.check().diagnosis.not_checked, Contains(testing::Field(&NotChecked::what, "pairs")));
}

TEST(Ports, ALoneNodeWhoseAddressedPortHasNoCarrierIsNotClear) {
  ModelCluster cluster(1);
  cluster.plug(0, "spare", "", "").carrier = false;
  EXPECT_EQ(cluster.check().verdict, Verdict::clear);
  cluster.plug(0, "ens1", "", "192.168.1.1/24").carrier = false;
  EXPECT_THAT(faults_of(cluster.check()), ElementsAre("link-down: node1"));
}

TEST(Fallbacks, AreTriedBeforeTheClusterIsBlamed) {
  for (const Fallback cure : {Fallback::one_rail, Fallback::own_settings, Fallback::defaults}) {
    ModelCluster cluster(2);
    cluster.plug_all("ens1", 1);
    cluster.plug_all("ens2", 2);
    cluster.add_open_mpi();
    cluster.export_everywhere("OMPI_MCA_btl_tcp_if_include", "ens2");
    cluster.tamper = [&](CollectiveTrial& trial) {
      if (trial.engine == Engine::mpi && trial.fallback != cure) trial.error = "it hung";
    };
    const Assessment assessment = cluster.check();
    EXPECT_EQ(assessment.verdict, Verdict::degraded);
    EXPECT_EQ(assessment.diagnosis.findings.at(0).confidence, Confidence::proved);
    EXPECT_THAT(faulty_nodes(assessment.situation, assessment.diagnosis), IsEmpty());
  }
}

// The first `count` trials with the planned settings time out.
Assessment check_with_timeouts(ModelCluster& cluster, int count) {
  cluster.plug_all("ens1", 1);
  cluster.add_open_mpi();
  cluster.tamper = [count](CollectiveTrial& trial) mutable {
    if (trial.engine != Engine::mpi || !trial.planned || count-- <= 0) return;
    trial.error = "it didn't finish within 27 s";
    trial.failure = CollectiveFailure::timed_out;
  };
  return cluster.check();
}

TEST(Fallbacks, OneTimeoutProvesNothingAgainstThePlan) {
  ModelCluster cluster(2);
  const Assessment assessment = check_with_timeouts(cluster, 1);
  EXPECT_EQ(assessment.verdict, Verdict::usable);
  ASSERT_THAT(assessment.diagnosis.findings, testing::SizeIs(1));
  EXPECT_THAT(assessment.diagnosis.findings[0].summary, testing::HasSubstr("timed out once"));
}

TEST(Fallbacks, ASecondTimeoutDoes) {
  ModelCluster cluster(2);
  const Assessment assessment = check_with_timeouts(cluster, 2);
  EXPECT_EQ(assessment.verdict, Verdict::degraded);
  EXPECT_EQ(assessment.diagnosis.findings.at(0).cause, "interface-wrong");
  EXPECT_EQ(assessment.diagnosis.findings.at(0).confidence, Confidence::proved);
}

}  // namespace
}  // namespace allclear
