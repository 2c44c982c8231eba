#include "libraries/interface_lists.h"
#include "support/model_cluster.h"
#include "support/testing.h"

namespace allclear {
namespace {

// Port 1 of the first to port 0 of the second, with both twins on the one wire.
ModelCluster crossed_sparks() {
  ModelCluster cluster(2);
  cluster.add_gpus(1);
  for (NodeId node = 0; node < 2; ++node) {
    for (const std::string twin : {"p1", "P2p1"}) {
      const std::string interface = fmt::format("en{0}s0f{1}np{1}", twin, 1 - node);
      cluster.plug(node, interface, "cable",
                   fmt::format("192.168.{}.{}/24", twin == "p1" ? 100 : 101, node + 10));
      cluster.add_rdma(node, interface, fmt::format("roce{}s0f{}", twin, 1 - node));
    }
  }
  return cluster;
}

TEST(Plan, GivesCrossedSparksOneValueThatUsesBothTwins) {
  ModelCluster cluster = crossed_sparks();
  const Assessment assessment = cluster.check();
  EXPECT_EQ(assessment.verdict, Verdict::clear);
  EXPECT_EQ(assessment.situation.measurements.at(0).transport, "rdma");
  for (NodeId node = 0; node < 2; ++node) {
    EXPECT_EQ(planned(assessment, node, "NCCL_SOCKET_IFNAME"), "=enp1s0f1np1,enp1s0f0np0");
    EXPECT_EQ(planned(assessment, node, "NCCL_IB_HCA"), "=rocep1s0f1,roceP2p1s0f1,rocep1s0f0,roceP2p1s0f0");
    EXPECT_EQ(planned(assessment, node, "UCX_NET_DEVICES"),
              "rocep1s0f1:1,roceP2p1s0f1:1,rocep1s0f0:1,roceP2p1s0f0:1");
    EXPECT_EQ(planned(assessment, node, "OMPI_MCA_btl_tcp_if_include"), "192.168.100.0/24,192.168.101.0/24");
  }
  EXPECT_EQ(planned(assessment, 1, "GLOO_SOCKET_IFNAME"), "enp1s0f0np0,enP2p1s0f0np0");
}

TEST(Plan, KeepsNamesApartWhereTheOtherNodesNameWouldCatchAWrongPort) {
  ModelCluster cluster = crossed_sparks();
  cluster.plug(1, "enp1s0f1np1", "storage", "172.16.0.2/24");
  cluster.add_rdma(1, "enp1s0f1np1", "rocep1s0f1");
  const Assessment assessment = cluster.check();
  EXPECT_EQ(planned(assessment, 1, "NCCL_SOCKET_IFNAME"), "=enp1s0f0np0");
  EXPECT_EQ(planned(assessment, 1, "NCCL_IB_HCA"), "=rocep1s0f0,roceP2p1s0f0");
}

TEST(Plan, BootstrapsAnRdmaMeshOverManagement) {
  ModelCluster cluster(3);
  cluster.add_gpus(1);
  cluster.add_open_mpi();
  for (NodeId node = 0; node < 3; ++node) {
    cluster.plug(node, "p0", std::to_string(node), fmt::format("192.168.0.{}/30", node * 4 + 1));
    cluster.plug((node + 1) % 3, "p1", std::to_string(node), fmt::format("192.168.0.{}/30", node * 4 + 2));
  }
  for (NodeId node = 0; node < 3; ++node) {
    cluster.add_rdma(node, "p0", "roce0");
    cluster.add_rdma(node, "p1", "roce1");
  }
  const Assessment assessment = cluster.check();
  EXPECT_EQ(assessment.verdict, Verdict::usable);
  EXPECT_EQ(planned(assessment, 0, "NCCL_SOCKET_IFNAME"), "=eno1");
  EXPECT_EQ(planned(assessment, 0, "NCCL_IB_SUBNET_AWARE_ROUTING"), "1");
  EXPECT_EQ(planned(assessment, 0, "NCCL_IB_SUBNET_PREFIX_LEN"), "30");
  EXPECT_EQ(planned(assessment, 0, "UCX_NET_DEVICES"), "eno1");
}

TEST(Plan, UsesInfiniBandThatHasNoAddresses) {
  ModelCluster cluster(2);
  cluster.add_gpus(8);
  for (NodeId node = 0; node < 2; ++node) {
    cluster.facts(node).rdma.push_back({.device = "mlx5_1", .state = "ACTIVE", .link_layer = "InfiniBand"});
    cluster.add_rdma(node, "eno1", "mlx5_10");
    cluster.facts(node).verbs->opened.emplace_back("mlx5_1");
  }
  const Assessment assessment = cluster.check();
  EXPECT_EQ(planned(assessment, 0, "NCCL_IB_HCA"), "=mlx5_1");
  EXPECT_EQ(assessment.situation.measurements.at(0).ranks, 16);
  EXPECT_EQ(assessment.verdict, Verdict::clear);
}

// The planned values, read back as each library would, give exactly the rails' ports.
TEST(Plan, EveryLibraryTakesExactlyTheRailsWhateverThePortsAreCalled) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    ModelCluster cluster(dice.between(2, 5));
    const size_t rails = dice.between(1, 3);
    std::vector<std::set<std::string>> cabled;
    for (NodeId node = 0; node < cluster.snapshot.nodes.size(); ++node) {
      Strings names = {"eth1", "eth10", "eth2", "ib0", "docker0"};
      dice.shuffle(names);
      for (size_t rail = 0; rail < rails; ++rail)
        cluster.plug(node, names[rail], std::to_string(rail),
                     fmt::format("192.168.{}.{}/24", rail, node + 1));
      if (dice.chance(50)) cluster.plug(node, names[rails], fmt::format("own{}", node), "172.17.0.1/16");
      cabled.emplace_back(names.begin(), names.begin() + static_cast<ptrdiff_t>(rails));
    }
    const Assessment assessment = cluster.check();
    for (NodeId node = 0; node < cabled.size(); ++node) {
      for (const ReaderInfo& library : kReaders) {
        const Selection taken = select_interfaces(library.reader, planned(assessment, node, library.variable),
                                                  cluster.facts(node));
        const Strings names = mapped(taken.interfaces, [](const Interface* port) { return port->name; });
        ASSERT_EQ(std::set<std::string>(names.begin(), names.end()), cabled[node])
            << library.title << ", seed " << seed;
        ASSERT_THAT(taken.fatal_names, IsEmpty());
      }
    }
  }
}

TEST(InterfaceLists, FollowNcclsRules) {
  ModelCluster cluster(1);
  for (const char* name : {"docker0", "eth1", "eth10"}) cluster.plug(0, name, name, "192.168.1.1/24");
  const auto taken = [&](const char* value) {
    return join(mapped(select_interfaces(Reader::nccl, value, cluster.facts(0)).interfaces,
                       [](const Interface* port) { return port->name; }),
                " ");
  };
  EXPECT_EQ(taken(""), "eno1 eth1 eth10");
  EXPECT_EQ(taken("eth1"), "eth1 eth10");
  EXPECT_EQ(taken("=eth10,eth1"), "eth1 eth10");
  EXPECT_EQ(taken("=eth1,=eth10"), "eth1");
  EXPECT_EQ(taken("^eth"), "eno1 docker0");
}

}  // namespace
}  // namespace allclear
