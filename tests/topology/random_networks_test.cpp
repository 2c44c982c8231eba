#include "base/environment.h"
#include "base/files.h"
#include "support/random_network.h"

namespace allclear {
namespace {

using FaultKind = RandomNetwork::FaultKind;

constexpr unsigned kSeeds = 3000;
constexpr unsigned kSeedsForTheLab = 100;

// What a library does by default is no fault of the cluster.
std::vector<Finding> faults_in(const Assessment& assessment) {
  return filtered(assessment.diagnosis.findings, [](const Finding& finding) {
    return finding.severity != Severity::note && finding.cause != "interface-wrong";
  });
}

// The names of what was found, or put in, as "cause: node".
std::set<std::string> found_in(const Assessment& assessment) {
  std::set<std::string> found;
  for (const Finding& finding : faults_in(assessment)) {
    if (finding.nodes.empty()) found.insert(finding.cause);
    for (const NodeId node : finding.nodes) found.insert(fmt::format("{}: node{}", finding.cause, node + 1));
  }
  return found;
}

std::set<std::string> put_into(const RandomNetwork& network) {
  std::set<std::string> put;
  for (const auto& fault : network.faults)
    put.insert(fmt::format("{}: node{}", RandomNetwork::cause_of(fault), fault.node + 1));
  return put;
}

void expect_harmless(const RandomNetwork& network, const Repairs& repairs) {
  for (const auto& [node, steps] : repairs.steps) {
    for (const RepairStep& step : steps) {
      const NodeId changed = node;
      EXPECT_TRUE(any(network.faults, [&](const auto& fault) {
        return fault.node == changed && network.port(changed, fault.rail) == step.port;
      })) << step.command;
      EXPECT_THAT(step.command, Not(HasSubstr(" del ")));
    }
  }
}

void check_seed(unsigned seed) {
  const RandomNetwork network(seed);
  SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, network.lab_scenario()));
  ModelCluster cluster = network.model();
  const Assessment assessment = cluster.check();
  EXPECT_EQ(found_in(assessment), put_into(network));
  expect_harmless(network, assessment.repairs);
  if (network.faults.empty()) {
    EXPECT_LE(assessment.verdict, Verdict::usable);
    EXPECT_EQ(assessment.situation.fabric.chosen.size(), network.rails.size());
  }
  const auto culprits = mapped(network.faults, [](const auto& fault) { return fault.node; });
  EXPECT_EQ(faulty_nodes(assessment.situation, assessment.diagnosis), distinct(culprits));

  const auto is_restorable = [](const auto& fault) {
    return fault.kind == FaultKind::lost_route || fault.kind == FaultKind::mtu;
  };
  if (network.faults.empty() || !all(network.faults, is_restorable)) return;
  cluster.apply(assessment.repairs);
  EXPECT_THAT(found_in(cluster.check()), IsEmpty());
}

TEST(RandomNetworks, NoFalseClearNoFalseAlarmAndNoHarmfulRepair) {
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) check_seed(seed);
}

// For tests/cli/test_random_networks.py: each scenario, with what must be found as its first line.
TEST(RandomNetworks, DISABLED_WriteForTheLab) {
  for (unsigned seed = 0; seed < kSeedsForTheLab; ++seed) {
    const RandomNetwork network(seed);
    const std::set<std::string> put = put_into(network);
    const std::string text = "# " + join({put.begin(), put.end()}, ",") + "\n" + network.lab_scenario();
    ASSERT_TRUE(replace_file(fmt::format("{}/{}.lab", get_variable("ALLCLEAR_SCENARIOS"), seed), text));
  }
}

}  // namespace
}  // namespace allclear
