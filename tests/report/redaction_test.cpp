#include "report/redaction.h"

#include "report/inspection_report.h"
#include "report/pseudonyms.h"
#include "support/model_cluster.h"
#include "support/model_job.h"
#include "support/testing.h"

namespace allclear {
namespace {

TEST(Pseudonyms, KeepSubnetsAndKindsAndNeverTheAddress) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const std::array starts = {"10.1.", "192.168.", "169.254.", "172.17.", "130.20."};
    const auto some = [&, start = starts[seed % starts.size()]] {
      return *IpAddress::parse(fmt::format("{}{}.{}", start, dice.between(0, 3), dice.between(1, 9)));
    };
    const std::array real = {some(), some()};
    Pseudonyms pseudonyms;
    for (const IpAddress& address : real) pseudonyms.replace(address);
    pseudonyms.settle(std::to_string(seed));
    const auto other = mapped(real, [&](const IpAddress& address) { return pseudonyms.replace(address); });
    EXPECT_FALSE(has(real, other[0]) || has(real, other[1])) << seed;
    EXPECT_EQ(other[0].is_link_local(), real[0].is_link_local());
    for (int prefix = 16; prefix <= 32; ++prefix) {
      const Cidr network{real[0], prefix};
      const Cidr replaced{other[0], prefix};
      EXPECT_EQ(network.covers(real[1]), replaced.covers(other[1])) << seed;
      EXPECT_EQ(pseudonyms.replace(network.subnet()), replaced.subnet()) << seed;
    }
  }
}

TEST(Pseudonyms, ReplaceWholeWordsAndAddressesInText) {
  Pseudonyms pseudonyms;
  pseudonyms.add("gpu1", "host1");
  pseudonyms.add("ana", "user1");
  pseudonyms.replace("10.2.3.4 fd00:1::7");
  pseudonyms.settle("key");
  const auto other = [&](const char* text) { return pseudonyms.replace(*IpAddress::parse(text)).text(); };
  EXPECT_EQ(
      pseudonyms.replace("ana@gpu1:/home/ana/banana gpu10 10.2.3.4:1024. [fd00:1::7] 127.0.0.1 std::dec"),
      fmt::format("user1@host1:/home/user1/banana gpu10 {}:1024. [{}] 127.0.0.1 std::dec", other("10.2.3.4"),
                  other("fd00:1::7")));
}

TEST(Pseudonyms, LeaveTheNamesOfSoftwareAndUserIds) {
  Pseudonyms pseudonyms;
  for (const char* name : {"vllm", "ray", "0", "20231234"}) pseudonyms.add(name, "hidden");
  pseudonyms.settle("key");
  EXPECT_EQ(pseudonyms.replace("site-packages/vllm/v1 ray::IDLE 0000:1b:00.0 /home/20231234"),
            "site-packages/vllm/v1 ray::IDLE 0000:1b:00.0 /home/hidden");
}

TEST(Redaction, HidesTheOtherHostsOfAnEarlierRepair) {
  ModelCluster cluster(1);
  cluster.facts(0).administration.repaired_with = {{"ines@vault.corp:2222", "strongroom"}};
  const Snapshot shared = redacted(cluster.snapshot, "key");
  for (const char* name : {"ines", "vault", "corp", "strongroom"}) {
    const RepairedHost& host = shared.facts(0).administration.repaired_with.at(0);
    EXPECT_FALSE(contains(host.argument + host.host_name, name)) << name;
  }
}

TEST(Redaction, HidesAHostThatOnlyASettingNames) {
  ModelCluster cluster(2);
  cluster.facts(0).settings = {{"NCCL_COMM_ID", "vault.corp:1234", kFromNode},
                               {"OMPI_MCA_orte_default_dash_host", "node2:4,vault:4,attic", kFromNode},
                               {"NCCL_RAS_ADDR", "[::1]:28028", kFromNode},
                               {"NCCL_SOCKET_IFNAME", "eth0", kFromNode}};
  const Snapshot shared = redacted(cluster.snapshot, "key");
  EXPECT_THAT(mapped(shared.facts(0).settings, [](const Setting& setting) { return setting.value; }),
              testing::ElementsAre("other-host1.domain1.example:1234", "host2:4,other-host1:4,other-host4",
                                   "[::1]:28028", "eth0"));
}

TEST(Redaction, HidesTheHostAfterWhichAJobIsNamedAndKeepsJobsApart) {
  ModelJob job(4, 2, {.gloo = true}, {kInAllReduce});
  job.rank(0).identity.job = job.rank(2).identity.job = "vault.corp 29500";
  job.rank(1).identity.job = "prterun-attic-4242@1 ";
  job.rank(3).identity.job = "";
  job.inspection = redacted(job.inspection, "key");
  const Strings names = mapped(std::array{0, 1, 2, 3}, [&](int rank) { return job.rank(rank).identity.job; });
  EXPECT_THAT(names, testing::ElementsAre("job1", "job2", "job1", ""));
}

TEST(Redaction, ChangesNoDiagnosis) {
  ModelCluster cluster(3);
  cluster.plug_all("p0", 100);
  cluster.add_gpus(1);
  cluster.network.filters = {{.node = 1}};
  cluster.snapshot.nodes[1].host = {.name = "fabric.lab.corp", .user = "nccl"};
  cluster.facts(0).gpus.driver_version = "10.0.0.1";
  const Assessment real = cluster.check();
  const Snapshot shared = redacted(cluster.snapshot, "key");
  EXPECT_EQ(shared.name(1), "host2.domain1.example");
  EXPECT_EQ(shared.facts(0).gpus.driver_version, "10.0.0.1");
  EXPECT_FALSE(contains(encode(shared), "corp") || contains(encode(shared), "192.168.100."));
  EXPECT_THAT(faults_of(real), testing::Contains("firewall: fabric.lab.corp"));
  EXPECT_EQ(faults_of(Assessment(shared)), mapped(faults_of(real), [](const std::string& fault) {
              return replaced(replaced(fault, "fabric.lab.corp", "host2.domain1.example"), " node", " host");
            }));
}

TEST(Redaction, FindsNamesThatOnlyPathsAndSshKnow) {
  ModelCluster cluster(4);
  cluster.facts(0).program = Program{.directory = "/home/marta/job"};
  const Strings complaints = {
      "jonas@rack7.corp: Permission denied (publickey).",
      "ssh: connect to host rack8.corp port 22: Connection refused",
      "No ED25519 host key is known for [rack9]:2222 and you have requested strict checking."};
  for (NodeId node = 1; node < 4; ++node)
    cluster.snapshot.nodes[node] = {.host = cluster.snapshot.nodes[node].host,
                                    .failure = NodeFailure{.status = 255, .output = {complaints[node - 1]}}};
  const Snapshot shared = redacted(cluster.snapshot, "key");
  for (const char* name : {"marta", "jonas", "rack", "corp"})
    EXPECT_FALSE(contains(encode(shared), name)) << name;
  EXPECT_THAT(faults_of(Assessment(shared)),
              testing::IsSupersetOf({"ssh-auth: host2", "ssh-unreachable: host3"}));
}

}  // namespace
}  // namespace allclear
