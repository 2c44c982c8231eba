#include "repair/repairs.h"

#include "base/files.h"
#include "node/keeper/journal.h"
#include "node/survey/administration.h"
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
