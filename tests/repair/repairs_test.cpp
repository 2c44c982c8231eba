#include "repair/repairs.h"

#include "base/files.h"
#include "node/keeper/journal.h"
#include "node/survey/administration.h"
#include "node/survey/undo_record.h"
#include "support/model_cluster.h"
#include "support/testing.h"

namespace allclear {
namespace {

Strings commands_on(const Repairs& repairs, NodeId node) {
  return repairs.steps.contains(node)
             ? mapped(repairs.steps.at(node), [](const RepairStep& step) { return step.command; })
             : Strings{};
}

// Whatever addresses the ports of some wires have, one round of repairs gives a cluster without a fault.
TEST(Repairs, MakeAnyAddressingWorkAndTakeNothingFromALogin) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    const size_t nodes = dice.between(2, 5);
    const size_t wires = dice.between(1, 3);
    std::map<Port, Strings> addresses;
    for (NodeId node = 0; node < nodes; ++node) {
      for (size_t wire = 0; wire < wires; ++wire) {
        Strings& own = addresses[{node, fmt::format("p{}", wire)}];
        const size_t subnet = dice.chance(80) ? wire : dice.between(wires, wires + 1);
        const std::string address =
            fmt::format("192.168.{}.{}/24", 100 + subnet, dice.chance(85) ? node + 1 : 1);
        const bool taken_here = any(addresses, [&](const auto& entry) {
          return entry.first.node == node && any(entry.second, [&](const std::string& each) {
                   return each.starts_with(address.substr(0, 12));
                 });
        });
        if (dice.chance(85) && !taken_here) own.push_back(address);
      }
    }
    ModelCluster repaired(nodes);
    for (const auto& [port, own] : addresses)
      repaired.plug(port.node, port.interface, port.interface, own.empty() ? "" : own.back());
    for (int pass = 0; pass < 3; ++pass) {
      const Repairs repairs = repaired.check().repairs;
      for (const auto& entry : repairs.steps) {
        for (const RepairStep& step : entry.second) ASSERT_NE(step.port, "eno1");
      }
      repaired.apply(repairs);
    }
    const Assessment after = repaired.check();
    ASSERT_THAT(faults_of(after), IsEmpty()) << seed;
    ASSERT_EQ(after.situation.fabric.chosen.size(), wires) << seed;
  }
}

TEST(Repairs, OnlyAddToThePortThatSshCameInBy) {
  ModelCluster cluster(2);
  cluster.plug(0, "p0", "wire", "192.168.7.1/24");
  cluster.plug(1, "p0", "wire", "169.254.9.9/16").mtu = 9000;
  cluster.facts(1).identity.login_address = IpAddress::parse("169.254.9.9");
  const Repairs repairs = cluster.check().repairs;
  EXPECT_THAT(commands_on(repairs, 1), ElementsAre("ip address add 192.168.7.2/24 dev p0"));
  EXPECT_THAT(commands_on(repairs, 0), ElementsAre("ip link set p0 mtu 9000"));
}

TEST(Repairs, RefuseAPortWithAMount) {
  ModelCluster cluster(2);
  cluster.plug_all("p0", 100);
  cluster.facts(1).interfaces[1].mtu = 9000;
  cluster.facts(0).administration.uses =
      network_mounts("store:/data /mnt/data nfs4 rw,addr=192.168.100.77 0 0\n");
  const Repairs repairs = cluster.check().repairs;
  EXPECT_THAT(repairs.steps, IsEmpty());
  EXPECT_THAT(repairs.remarks, ElementsAre(HasSubstr("the mount /mnt/data")));
}

// The port p0 of node2 has MTU 9000 where the others have 1500, and a VLAN that no other node has.
ModelCluster cluster_with_a_wide_vlan() {
  ModelCluster cluster(3);
  cluster.plug_all("p0", 100);
  cluster.facts(1).interfaces[1].mtu = 9000;
  Interface& vlan = cluster.plug(1, "p0.7", "storage", "172.16.7.2/24");
  vlan.kind = "vlan";
  vlan.lower = "p0";
  vlan.mtu = 9000;
  return cluster;
}

TEST(Repairs, LeaveThePortBelowAMountOrALoginAlone) {
  ModelCluster mounting = cluster_with_a_wide_vlan();
  mounting.facts(1).administration.uses =
      network_mounts("store:/data /mnt/data nfs4 rw,addr=172.16.7.9 0 0\n");
  const Repairs refused = mounting.check().repairs;
  EXPECT_THAT(refused.steps, IsEmpty());
  EXPECT_THAT(refused.remarks, ElementsAre(HasSubstr("p0 of node2 carries the mount /mnt/data")));

  ModelCluster logged_in = cluster_with_a_wide_vlan();
  logged_in.facts(1).identity.login_address = IpAddress::parse("172.16.7.2");
  EXPECT_THAT(commands_on(logged_in.check().repairs, 1), IsEmpty());
}

TEST(Repairs, UndoingALowerMtuRaisesTheVlansAgain) {
  EXPECT_EQ(cluster_with_a_wide_vlan().check().repairs.steps.at(1).at(0).undo,
            "ip link set p0 mtu 9000; ip link set p0.7 mtu 9000");
}

TEST(Repairs, APortKeepsItsRoutesWhenItsDuplicateAddressIsReplaced) {
  ModelCluster cluster(3);
  for (NodeId node = 0; node < 3; ++node)
    cluster.plug(node, "p0", "leaf", node == 0 ? "192.168.1.1/24" : "192.168.1.2/24");
  const auto router = IpAddress::parse("192.168.1.254");
  cluster.facts(2).routes.push_back({*Cidr::parse("10.9.0.0/16"), router, "p0", 50});
  cluster.facts(2).policy_routes.push_back({*Cidr::parse("0.0.0.0/0"), router, "p0", 0, 100});
  const Repairs repairs = cluster.check().repairs;
  EXPECT_THAT(commands_on(repairs, 2),
              ElementsAre("ip address del 192.168.1.2/24 dev p0", "ip address add 192.168.1.3/24 dev p0",
                          "ip route replace 10.9.0.0/16 via 192.168.1.254 dev p0 metric 50",
                          "ip route replace 0.0.0.0/0 via 192.168.1.254 dev p0 metric 0 table 100"));
  EXPECT_THAT(repairs.steps.at(2).at(0).undo,
              HasSubstr("; ip route append 0.0.0.0/0 via 192.168.1.254 dev p0 metric 0 table 100"));
}

TEST(Persistence, KeepsAnAddressThatWasOnlyMovedBehindTheNewOne) {
  ModelCluster cluster(3);
  for (NodeId node = 0; node < 3; ++node)
    cluster.plug(node, "p0", "leaf", node == 2 ? "10.20.0.3/24" : fmt::format("192.168.1.{}/24", node + 1));
  const Repairs repairs = cluster.check().repairs;
  cluster.apply(repairs);
  const Sandbox box;
  const UndoRecord written{.allclear_undo = kUndoFormat,
                           .boot_id = *read_value("/proc/sys/kernel/random/boot_id"),
                           .steps = repairs.steps.at(2)};
  cluster.facts(2).administration = {
      .network_files = "NetworkManager",
      .repairs = load_undo_record(box.write("undo.json", encode(written)))->steps};
  EXPECT_THAT(plan_persistence(cluster.snapshot).steps.at(2).at(0).content,
              HasSubstr("address1=192.168.1.3/24\naddress2=10.20.0.3/24\n"));
}

TEST(Repairs, SpeakTheNodesOwnFirewall) {
  const std::map<std::string, std::string> commands = {
      {"firewalld", "firewall-cmd --zone=trusted --add-source=192.168.100.1"},
      {"iptables", "iptables -w -I INPUT -i p0 -s 192.168.100.1 -j ACCEPT"}};
  for (const auto& [tool, command] : commands) {
    ModelCluster cluster(2);
    cluster.plug_all("p0", 100);
    cluster.network.filters = {{.node = 1}};
    cluster.facts(1).administration.firewall = tool;
    EXPECT_THAT(commands_on(cluster.check().repairs, 1), ElementsAre(command));
  }
}

TEST(Persistence, NetworkManagerGetsAWholeProfile) {
  ModelCluster cluster(2);
  cluster.plug_all("p0", 100);
  cluster.facts(0).administration = {.network_files = "NetworkManager",
                                     .repairs = {{.kind = RepairKind::set_mtu, .port = "p0", .mtu = 1500}}};
  const RepairStep file = plan_persistence(cluster.snapshot).steps.at(0).at(0);
  EXPECT_EQ(file.path, "/etc/NetworkManager/system-connections/allclear-p0.nmconnection");
  EXPECT_THAT(file.content, HasSubstr("mtu=1500\n\n[ipv4]\nmethod=manual\naddress1=192.168.100.1/24\n"));
}

TEST(Journal, RollsBackItsOwnStepsAndUndoesAll) {
  const Sandbox box;
  const std::string record = box.root() + "/state/undo.json";
  const std::string file = box.write("network.yaml", "theirs");
  const auto touch = [&](const std::string& name) {
    return RepairStep{.command = "touch " + box.root() + "/" + name, .undo = "rm " + box.root() + "/" + name};
  };
  Strings done;
  ASSERT_TRUE(Journal::open(record)->apply({touch("first"), {.path = file, .content = "ours"}}, done));

  auto second = Journal::open(record);
  EXPECT_FALSE(
      second->apply({touch("second"), {.command = "false", .undo = "rm " + file}, touch("third")}, done));
  EXPECT_TRUE(second->roll_back(done));
  EXPECT_THAT(list_directory(box.root()), ElementsAre("first", "network.yaml", "state"));
  EXPECT_EQ(*read_file(file), "ours");

  EXPECT_TRUE(Journal::open(record)->undo(done));
  EXPECT_THAT(list_directory(box.root()), ElementsAre("network.yaml"));
  EXPECT_EQ(*read_file(file), "theirs");
}

TEST(Journal, AStoredRecordOfEachFormatOpensWhole) {
  const auto record = load_undo_record(TESTS_DIRECTORY "/repair/undo-format1.json");
  ASSERT_TRUE(record);
  ASSERT_EQ(record->steps.size(), 2);
  EXPECT_EQ(record->steps[0].undo, "ip address del 192.168.100.2/24 dev enp1s0f1np1");
  EXPECT_EQ(record->steps[0].added_address, Cidr::parse("192.168.100.2/24"));
  EXPECT_EQ(record->steps[0].kind, RepairKind::add_address);
  EXPECT_EQ(record->steps[1].earlier_content, "network: {version: 2}\n");
}

}  // namespace
}  // namespace allclear
