#include <cmath>

#include "base/units.h"
#include "libraries/ceiling.h"
#include "model/tuning.h"
#include "rules/bandwidth.h"
#include "schedule/tuning_search.h"
#include "support/model_cluster.h"
#include "support/testing.h"
#include "topology/pairs.h"

namespace allclear {
namespace {

TEST(BenchPlan, CountsAsNcclTestsDoesAndFitsTheMemory) {
  ModelCluster cluster(3);
  cluster.plug_all("p0", 100);
  cluster.add_gpus(1);
  cluster.facts(1).system.memory_available = kMiB * 1024 * 20;
  const Assessment assessment = cluster.check();
  const auto plan = [&](const BenchRequest& request, Engine engine = Engine::nccl) {
    return *plan_bench(cluster.snapshot, assessment.situation.fabric, engine, request);
  };
  const Case row = plan({.collective = Collective::all_gather}).sweep.cases.at(0);
  EXPECT_EQ(std::pair(row.count, row.bytes(3)), std::pair(size_t{2796200}, size_t{33554400}));

  const BenchPlan huge = plan({.least_bytes = size_t{16} << 30, .most_bytes = size_t{16} << 30});
  EXPECT_EQ(huge.sweep.cases.at(0).bytes(3), size_t{5} << 30);
  EXPECT_THAT(huge.notes, ElementsAre(HasSubstr("Reducing maxBytes")));
  const BenchRequest scattering{.collective = Collective::reduce_scatter, .most_bytes = size_t{16} << 30};
  EXPECT_EQ(plan(scattering, Engine::gloo).most_bytes, (size_t{2} << 30) - 1);
}

TEST(RoundRobin, HasEachPairOnceAndNobodyTwiceInARound) {
  for (size_t count = 2; count < 20; ++count) {
    std::set<std::set<size_t>> pairs;
    const auto rounds = round_robin(count);
    for (const auto& round : rounds) {
      std::set<size_t> busy;
      for (const auto& [a, b] : round)
        ASSERT_TRUE(busy.insert(a).second && busy.insert(b).second && pairs.insert({a, b}).second);
    }
    EXPECT_EQ(pairs.size(), count * (count - 1) / 2);
    EXPECT_EQ(rounds.size(), count - 1 + count % 2);
  }
}

Tuning tune_on_paper(unsigned seed, double gain_together) {
  Dice dice(seed);
  const std::vector<Knob> knobs = {
      {{{{"A", "1"}}}, true}, {{{{"B", "1"}}}, true}, {{{{"C", "1"}}, {{"C", "2"}}}, false}};
  double left = 100;
  return search_settings(
      knobs,
      [&](const Settings& settings) {
        left -= 2;
        const bool both = has(settings, Variable{"A", "1"}) && has(settings, Variable{"B", "1"});
        return std::optional(
            std::vector{(both ? 1 / gain_together : 1) * static_cast<double>(dice.between(97, 103))});
      },
      [&] { return left; });
}

TEST(Tuning, FindsSettingsThatHelpOnlyTogetherAndKeepsNoLuck) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    EXPECT_THAT(tune_on_paper(seed, 2.4).settings, testing::IsSupersetOf(Settings{{"A", "1"}, {"B", "1"}}));
    EXPECT_THAT(tune_on_paper(seed, 1).settings, IsEmpty());
  }
}

TEST(Tuning, AStoredFileOfEachFormatOpensWhole) {
  const auto stored = *load_tuning(TESTS_DIRECTORY "/schedule/tuned-format1.json", {"node1", "node2"});
  ASSERT_EQ(stored.size(), 1U);
  EXPECT_THAT(stored[0].settings, ElementsAre(Variable{"NCCL_BUFFSIZE", "33554432"}));
  EXPECT_EQ(stored[0].engine, Engine::nccl);
  EXPECT_THAT(*load_tuning(TESTS_DIRECTORY "/schedule/tuned-format1.json", {"node1"}), IsEmpty());
}

struct Tally {
  size_t bad = 0;
  size_t missed = 0;
  size_t falsely_blamed = 0;
  size_t most_rounds = 0;
};

// Streams vary by 15%, and one in a hundred is hit by a burst of other traffic. A bad node has 5% to 25% of
// the speed.
void simulate(size_t nodes, size_t percent_bad, unsigned seed, Tally& tally) {
  Dice dice(seed);
  ModelCluster cluster(nodes);
  cluster.plug_all("p0", 100);
  std::vector<double> speeds(nodes, 1);
  for (double& speed : speeds)
    speed = dice.chance(percent_bad) ? static_cast<double>(dice.between(5, 25)) / 100 : 1;
  cluster.tamper_with_link = [&](LinkTrial& link) {
    const double noise = static_cast<double>(dice.between(85, 115)) / 100 * (dice.chance(1) ? 0.2 : 1);
    link.bytes =
        static_cast<int64_t>(1e9 * noise * std::min(speeds[link.from.port.node], speeds[link.to.port.node]));
  };
  const Assessment assessment = cluster.check();
  const Finding* finding =
      first(assessment.diagnosis.findings, [](const Finding& each) { return each.cause == "link-slow"; });
  for (NodeId node = 0; node < nodes; ++node) {
    const bool blamed = finding != nullptr && has(finding->nodes, node);
    tally.bad += speeds[node] < 1 ? 1U : 0U;
    tally.missed += speeds[node] < 1 && !blamed ? 1U : 0U;
    tally.falsely_blamed += speeds[node] == 1 && blamed ? 1U : 0U;
  }
  tally.most_rounds = std::max(tally.most_rounds, cluster.link_rounds);
}

TEST(SlowNodes, AreFoundInThreeRounds) {
  Tally tally;
  simulate(128, 5, 1, tally);
  EXPECT_GT(tally.bad, 0);
  EXPECT_EQ(tally.missed + tally.falsely_blamed, 0);
  EXPECT_LE(tally.most_rounds, 3);
}

TEST(SlowNodes, AreBlamedAloneWhereGoodPartnersAreFew) {
  for (size_t nodes = 3; nodes <= 6; ++nodes) {
    for (NodeId slow = 0; slow < nodes; ++slow) {
      for (const int directions : {1, 2, 3}) {
        ModelCluster cluster(nodes);
        cluster.plug_all("p0", 100);
        cluster.tamper_with_link = [&](LinkTrial& link) {
          if ((link.from.port.node == slow && directions != 1) ||
              (link.to.port.node == slow && directions != 2))
            link.bytes /= 10;
        };
        EXPECT_THAT(faults_of(cluster.check()), ElementsAre(fmt::format("link-slow: node{}", slow + 1)))
            << nodes << " nodes, directions " << directions;
      }
    }
  }
}

Strings faults_of_a_pair(int second_mtu, const std::function<void(LinkTrial&)>& tamper) {
  ModelCluster cluster(2);
  cluster.plug(0, "p0", "wire", "192.168.100.1/24").mtu = 9000;
  cluster.plug(1, "p0", "wire", "192.168.100.2/24").mtu = second_mtu;
  cluster.tamper_with_link = tamper;
  return faults_of(cluster.check());
}

auto slowed_one_way(int64_t times) {
  return [=](LinkTrial& link) { link.bytes /= link.from.port.node == 0 ? times : 1; };
}

TEST(SlowNodes, AreNotMadeByOneLuckyStream) {
  EXPECT_THAT(faults_of_a_pair(9000,
                               [](LinkTrial& link) {
                                 if (link.from.port.node == 1 && link.attempt == 0) link.bytes *= 5;
                               }),
              IsEmpty());
  EXPECT_THAT(faults_of_a_pair(9000, slowed_one_way(5)), ElementsAre("link-slow: node1 node2"));
}

TEST(SlowNodes, AreASymptomWhereUnequalMtusExplainThem) {
  EXPECT_THAT(faults_of_a_pair(1500, slowed_one_way(5)), ElementsAre("mtu-mismatch: node1 node2"));
  EXPECT_THAT(faults_of_a_pair(1500, slowed_one_way(50)), Contains("link-slow: node1 node2"));
}

std::optional<double> tcp_ceiling(const std::function<void(LinkTrial&)>& tamper) {
  ModelCluster cluster(8);
  cluster.plug_all("p0", 100);
  cluster.tamper_with_link = tamper;
  const Assessment assessment = cluster.check();
  Measurement measured;
  measured.ranks = 8;
  measured.network = Network::fabric;
  measured.transport = "tcp";
  return find_ceiling(cluster.snapshot, assessment.situation.fabric, measured).gigabytes;
}

TEST(TcpCeiling, IsNotLoweredByASlowNode) {
  ASSERT_TRUE(tcp_ceiling({}));
  EXPECT_EQ(tcp_ceiling({}), tcp_ceiling([](LinkTrial& link) {
              if (link.from.port.node == 5 || link.to.port.node == 5) link.bytes /= 10;
            }));
}

TEST(TcpCeiling, IsUnknownWhereProcessorsLimitMostStreams) {
  EXPECT_FALSE(tcp_ceiling([](LinkTrial& link) { link.busy_share = link.from.port.node == 5 ? 0.1 : 0.9; }));
}

// For docs/performance.md.
TEST(SlowNodes, DISABLED_AtScale) {
  for (const size_t nodes : {512U, 4096U}) {
    for (const size_t percent : {0U, 1U, 5U}) {
      Tally tally;
      const unsigned runs = nodes == 512 ? 40 : 5;
      for (unsigned seed = 0; seed < runs; ++seed) simulate(nodes, percent, seed, tally);
      std::puts(fmt::format("{} nodes, {} runs, {} bad: {} missed, {} falsely blamed, at most {} rounds",
                            nodes, runs, tally.bad, tally.missed, tally.falsely_blamed, tally.most_rounds)
                    .c_str());
      EXPECT_LE(tally.most_rounds, 3);
    }
  }
}

}  // namespace
}  // namespace allclear
