#include "support/model_cluster.h"
#include "support/testing.h"

// A repair fits its cause: it changes the odd node, adds before it removes, or gives advice.
namespace allclear {
namespace {

// "node2: COMMAND" for each step.
Strings steps_of(ModelCluster& cluster) {
  Strings found;
  for (const auto& [node, steps] : cluster.check().repairs.steps) {
    for (const RepairStep& step : steps) found.push_back(cluster.snapshot.name(node) + ": " + step.command);
  }
  return found;
}

TEST(FittingRepairs, ALostRouteComesBackWithThatNodesOwnGateway) {
  ModelCluster cluster(3);
  cluster.route_all("rail0", 20);
  cluster.facts(1).routes.pop_back();
  EXPECT_THAT(steps_of(cluster), ElementsAre("node2: ip route add 172.20.0.0/16 via 172.20.0.2 dev rail0"));
}

TEST(FittingRepairs, ALostRuleComesBack) {
  ModelCluster cluster(3);
  cluster.route_all("rail0", 20, 100);
  cluster.add_open_mpi();
  cluster.facts(0).routing_rules.clear();
  EXPECT_THAT(steps_of(cluster), ElementsAre("node1: ip rule add priority 100 from 172.20.0.1/32 table 100"));
}

TEST(FittingRepairs, PortsInOneChosenSubnetKeepTheirAddresses) {
  ModelCluster cluster(2);
  for (NodeId node = 0; node < 2; ++node) {
    for (const int port : {0, 1})
      cluster.plug(node, fmt::format("p{}", port), "leaf", fmt::format("10.224.{}.{}/12", port, node + 1));
  }
  EXPECT_THAT(steps_of(cluster), testing::Each(Not(HasSubstr("ip address"))));
  cluster.apply(cluster.check().repairs);
  EXPECT_THAT(faults_of(cluster.check()), IsEmpty());
}

TEST(FittingRepairs, AnAddressInAForeignSubnetIsKeptBehindTheNewOne) {
  ModelCluster cluster(3);
  for (NodeId node = 0; node < 3; ++node)
    cluster.plug(node, "p0", "leaf", node == 2 ? "10.20.0.3/24" : fmt::format("192.168.1.{}/24", node + 1));
  cluster.apply(cluster.check().repairs);
  EXPECT_THAT(
      mapped(cluster.facts(2).interface("p0")->job_addresses(), [](const Cidr& each) { return each.text(); }),
      ElementsAre("192.168.1.3/24", "10.20.0.3/24"));
}

ModelCluster jumbo_cluster() {
  ModelCluster cluster(4);
  cluster.plug_all("p0", 1);
  for (Node& node : cluster.snapshot.nodes) node.facts->interfaces[1].mtu = 9000;
  return cluster;
}

TEST(FittingRepairs, ABridgeIsRaisedWithItsPortAndWithoutItsGuests) {
  ModelCluster cluster = jumbo_cluster();
  cluster.facts(1).interfaces[1].kind = "bridge";
  cluster.facts(1).interfaces[1].mtu = 1500;
  cluster.plug(1, "ens1", "", "").master = "p0";
  Interface& guest = cluster.plug(1, "tap100i0", "", "");
  guest.master = "p0";
  guest.kind = "tun";
  EXPECT_THAT(steps_of(cluster),
              ElementsAre("node2: ip link set ens1 mtu 9000", "node2: ip link set p0 mtu 9000"));
}

TEST(FittingRepairs, AllNodesAreNotLoweredToMatchOne) {
  ModelCluster small_card = jumbo_cluster();
  small_card.facts(1).interfaces[1].mtu = 1500;
  small_card.facts(1).interfaces[1].max_mtu = 1500;
  EXPECT_THAT(steps_of(small_card), IsEmpty());

  ModelCluster narrow_switch_port = jumbo_cluster();
  narrow_switch_port.network.switch_mtus[{1, "p0"}] = 1500;
  EXPECT_THAT(faults_of(narrow_switch_port.check()), ElementsAre("mtu-mismatch: node2"));
  EXPECT_THAT(steps_of(narrow_switch_port), IsEmpty());
}

TEST(FittingRepairs, AFilterThatAllNodesHaveIsOpenedOnlyForTheUsersFabric) {
  for (const bool wanted : {false, true}) {
    ModelCluster cluster(3);
    cluster.plug_all("p0", 1);
    cluster.plug_all("stor0", 2);
    for (NodeId node = 0; node < 3; ++node) {
      cluster.network.filters.push_back({node, "stor0"});
      cluster.facts(node).administration.firewall = "iptables";
    }
    if (wanted) cluster.snapshot.request.fabric.wanted = {"p0", "stor0"};
    EXPECT_EQ(steps_of(cluster).empty(), !wanted);
  }
}

}  // namespace
}  // namespace allclear
