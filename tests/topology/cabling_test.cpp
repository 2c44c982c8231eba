#include "support/model_cluster.h"
#include "support/testing.h"

namespace allclear {
namespace {

std::set<std::set<Port>> segments_of(const Assessment& assessment) {
  std::set<std::set<Port>> segments;
  for (const Segment& segment : assessment.situation.fabric.cabling.segments)
    segments.emplace(segment.ports.begin(), segment.ports.end());
  return segments;
}

// Cables and switches between random ports, some with addresses; IPv6 may be off, and nodes may have
// firewalls.
ModelCluster random_cluster(Dice& dice) {
  ModelCluster cluster(dice.between(2, 7));
  const bool ipv6 = dice.chance(70);
  std::vector<Port> ports;
  for (NodeId node = 0; node < cluster.snapshot.nodes.size(); ++node) {
    for (size_t slot = dice.between(0, 3); slot > 0; --slot)
      ports.push_back({node, fmt::format("ens{}", slot)});
    if (dice.chance(10)) cluster.network.filters.push_back({node});
  }
  dice.shuffle(ports);
  for (size_t wire = 0; !ports.empty(); ++wire) {
    const bool addressed = !ipv6 || dice.chance(60);
    std::set<NodeId> nodes;
    for (size_t left = dice.chance(60) ? 2 : dice.between(1, 7); left > 0 && !ports.empty();
         --left, ports.pop_back()) {
      // Over IPv4 alone, two ports of a node on one wire answer for each other.
      if (!nodes.insert(ports.back().node).second && !ipv6) continue;
      cluster.plug(ports.back().node, ports.back().interface, std::to_string(wire),
                   addressed ? fmt::format("192.168.{}.{}/24", wire, left) : "");
    }
  }
  for (Node& node : cluster.snapshot.nodes) {
    for (Interface& port : node.facts->interfaces)
      port.addresses.resize(port.addresses.size() - (ipv6 ? 0 : 1));
  }
  return cluster;
}

TEST(Cabling, AnyWiringIsMappedTrulyAndPlannedOnlyOnPortsThatWork) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    Dice dice(seed);
    ModelCluster cluster = random_cluster(dice);
    const Assessment assessment = cluster.check();
    ASSERT_EQ(segments_of(assessment), cluster.true_segments()) << "seed " << seed;
    ASSERT_EQ(assessment.verdict == Verdict::broken, !cluster.network.filters.empty()) << "seed " << seed;
    const Fabric& fabric = assessment.situation.fabric;
    for (const Rail& rail : fabric.chosen) {
      ASSERT_TRUE(all(rail.streams, [](const LinkTrial* link) { return link->passed(); })) << "seed " << seed;
    }
    // A fabric that is cabled and not used is never clear.
    if (fabric.layout == Layout::management) {
      ASSERT_EQ(assessment.verdict, Verdict::degraded) << "seed " << seed;
    }
  }
}

size_t probes_for_shuffled_ring(size_t nodes) {
  ModelCluster cluster(nodes);
  NodeIds order(nodes);
  for (size_t i = 0; i < nodes; ++i) order[i] = i;
  Dice(8).shuffle(order);
  for (size_t i = 0; i < nodes; ++i) {
    cluster.plug(order[i], "left", std::to_string(i), fmt::format("172.{}.{}.1/24", 16 + i / 256, i % 256));
    cluster.plug(order[(i + 1) % nodes], "right", std::to_string(i),
                 fmt::format("172.{}.{}.2/24", 16 + i / 256, i % 256));
  }
  EXPECT_EQ(segments_of(cluster.check()), cluster.true_segments());
  return cluster.probes_sent();
}

size_t probes_for_eight_rails(size_t nodes) {
  ModelCluster cluster(nodes);
  for (int rail = 1; rail <= 8; ++rail) cluster.plug_all(fmt::format("rail{}", rail), rail);
  const Assessment assessment = cluster.check();
  EXPECT_EQ(assessment.situation.fabric.chosen.size(), 8U);
  return cluster.probes_sent();
}

TEST(Cabling, ProbesGrowLinearlyWithThePorts) {
  EXPECT_LE(probes_for_eight_rails(256), 16 * probes_for_eight_rails(16));
  for (const size_t nodes : {size_t{50}, size_t{400}})
    EXPECT_LE(probes_for_shuffled_ring(nodes), nodes * 3 * 22);
}

TEST(Cabling, NoProbeGoesToAMetadataAddress) {
  ModelCluster cluster(2);
  cluster.plug(0, "ens1", "a", "169.254.1.1/16").addresses.pop_back();
  cluster.plug(1, "ens1", "a", "169.254.169.254/16").addresses.pop_back();
  cluster.check();
  EXPECT_THAT(encode(cluster.snapshot), Not(HasSubstr(R"("address":"169.254.169.254")")));
}

Network role_of_second_network(int management_mbps, int second_mbps) {
  ModelCluster cluster(2);
  cluster.plug_all("ens1", 1);
  for (Node& node : cluster.snapshot.nodes) {
    for (Interface& port : node.facts->interfaces) {
      port.pci = PciDevice{};
      port.speed_mbps = port.name == "eno1" ? management_mbps : second_mbps;
    }
  }
  return cluster.check().situation.fabric.cabling.role_of({0, "ens1"});
}

TEST(Roles, TheDefaultRouteMarksManagementUnlessThatNetworkIsFarFaster) {
  EXPECT_EQ(role_of_second_network(10000, 200000), Network::fabric);
  EXPECT_EQ(role_of_second_network(25000, 10000), Network::fabric);
  EXPECT_EQ(role_of_second_network(100000, 1000), Network::management);
}

TEST(Roles, WithoutADefaultRouteTheNodesOwnNameTells) {
  ModelCluster cluster(2);
  cluster.plug_all("ens1", 1);
  for (NodeId node = 0; node < 2; ++node) {
    Facts& facts = cluster.facts(node);
    std::erase_if(facts.routes, [](const Route& route) { return route.gateway.has_value(); });
    facts.names.push_back({facts.identity.host_name, {facts.interfaces[0].ipv4()->ip}});
    facts.identity.login_address = facts.interfaces[1].ipv4()->ip;
  }
  EXPECT_EQ(planned(cluster.check(), 0, "GLOO_SOCKET_IFNAME"), "ens1");
}

}  // namespace
}  // namespace allclear
