#include "rules/counters.h"

#include <set>

#include "base/units.h"
#include "rules/blame.h"
#include "rules/medians.h"
#include "rules/rules.h"
#include "topology/rdma_cards.h"

namespace allclear {
namespace {

constexpr int64_t kMinCongestionCount = 1000;
constexpr int64_t kStandOutFactor = 10;
constexpr int64_t kMinBusyBytes = kMiB / 16;

std::string port_of(const Traffic& counter) { return counter.device.substr(0, counter.device.find(' ')); }
std::string_view counter_name(const Traffic& counter) { return after(counter.device, " "); }

// Over all trials.
struct Rises {
  std::map<NodeId, std::map<std::string, int64_t>> by_node;
  std::set<std::pair<NodeId, std::string>> busy_devices;
  bool of_sweep = false;
};

Rises add_up_rises(const Situation& situation) {
  Rises rises;
  for (const CollectiveTrial& trial : situation.snapshot.collectives) {
    rises.of_sweep |= trial.swept;
    for (const RankResult& rank : trial.ranks) {
      if (!rank.report) continue;
      for (const Traffic& sent : rank.report->rdma_sent) {
        if (sent.bytes >= kMinBusyBytes) rises.busy_devices.insert({rank.node, sent.device});
      }
      for (const Traffic& counter : rank.report->risen_counters) {
        if (is_of_port_in_use(situation, rank.node, counter))
          rises.by_node[rank.node][counter.device] += counter.bytes;
      }
    }
  }
  return rises;
}

// For each counter's name, its median among the ports that carried data, most of which may not have counted.
std::map<std::string, int64_t> usual_rises(const Rises& rises) {
  std::map<std::string, std::vector<int64_t>> by_name;
  for (const auto& entry : rises.by_node) {
    for (const auto& [device, count] : entry.second)
      by_name[std::string(counter_name({device}))].push_back(count);
  }
  std::map<std::string, int64_t> usual;
  for (auto& [name, counts] : by_name) {
    counts.resize(std::max(counts.size(), rises.busy_devices.size()));
    usual[name] = lower_median(counts);
  }
  return usual;
}

}  // namespace

CounterKind kind_of(const Traffic& counter) {
  const std::string_view name = counter_name(counter);
  if (name == "carrier_changes" || name == "link_downed") return CounterKind::flap;
  const bool is_congestion = name == "pause_frames" || name == "roce_adp_retrans" || name == "retrans_pkts";
  return is_congestion ? CounterKind::congestion : CounterKind::error;
}

bool is_of_port_in_use(const Situation& situation, NodeId node, const Traffic& counter) {
  const std::string port = port_of(counter);
  const auto& rdma = situation.fabric.rdma.chosen;
  const auto is_its_device = [&](const RdmaMember& member) { return member.end.device == port; };
  if (rdma.contains(node) && any(rdma.at(node), is_its_device)) return true;
  const auto is_its_efa = [&](const RdmaPort* efa) { return efa->device == port; };
  if (any(active_efa_ports(situation.snapshot.facts(node)), is_its_efa)) return true;
  return any(situation.fabric.chosen, [&](const Rail& rail) { return rail.has_port({node, port}); });
}

void find_risen_counters(const Situation& situation, Diagnosis& diagnosis) {
  const Rises rises = add_up_rises(situation);
  const auto usual = usual_rises(rises);
  const auto report = [&](CounterKind kind, const Finding& finding) {
    blame(situation, diagnosis, finding, [&](NodeId node, const Facts& /*facts*/) {
      Strings evidence;
      if (!rises.by_node.contains(node)) return evidence;
      for (const auto& [device, count] : rises.by_node.at(node)) {
        if (kind_of({device}) != kind) continue;
        const int64_t median = usual.at(std::string(counter_name({device})));
        if (kind != CounterKind::congestion) {
          evidence.push_back(fmt::format("{} rose by {}", device, count));
        } else if (count >= std::max(kMinCongestionCount, kStandOutFactor * median)) {
          evidence.push_back(fmt::format("{} rose by {}, and on most ports by {}", device, count, median));
        }
      }
      return evidence;
    });
  };
  report(CounterKind::flap,
         {.cause = "link-down", .summary = "On {}, a fabric link went down and up during the run."});
  // Some collectives of `bench` send all their data to one rank, whose port must then ask for pauses.
  report(CounterKind::congestion,
         {.cause = "link-slow",
          .severity = rises.of_sweep ? Severity::note : Severity::warning,
          .confidence = Confidence::likely,
          .summary = "On {}, a fabric port paused or sent packets again far more often than its peers.",
          .advice = "congestion"});
  report(CounterKind::error, {.cause = "link-slow",
                              .severity = Severity::note,
                              .confidence = Confidence::possible,
                              .summary = "On {}, a fabric port counted errors during the run."});
}

}  // namespace allclear
