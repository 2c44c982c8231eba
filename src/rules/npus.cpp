#include <set>

#include "causes/catalogue.h"
#include "libraries/engines.h"
#include "rules/blame.h"
#include "rules/rules.h"

namespace allclear {
namespace {

Strings each_chip(const Facts& facts, const std::function<std::string(const Npu&)>& fault_of) {
  Strings evidence;
  if (!facts.npus) return evidence;
  for (const Npu& chip : facts.npus->chips)
    append(evidence, evidence_if(!fault_of(chip).empty(), fmt::format("NPU {} {}", chip.id, fault_of(chip))));
  return evidence;
}

void find_tls_mismatch(const Situation& situation, Diagnosis& diagnosis) {
  size_t on = 0;
  size_t off = 0;
  for (const NodeId node : situation.fabric.nodes) {
    for (const Npu& chip : situation.snapshot.facts(node).npus.value_or(NpuSurvey{}).chips) {
      if (chip.tls == true) ++on;
      if (chip.tls == false) ++off;
    }
  }
  if (on == 0 || off == 0) return;
  const bool usual = on > off;
  Strings fixes;
  Finding* finding =
      blame(situation, diagnosis,
            {.cause = "hccl-tls-mismatch",
             .summary = "The TLS switch of some NPUs of {} differs from the others', so they can't connect."},
            [&](NodeId node, const Facts& facts) {
              Strings odd;
              for (const Npu& chip : facts.npus.value_or(NpuSurvey{}).chips)
                append(odd, evidence_if(chip.tls == !usual, std::to_string(chip.id)));
              if (!odd.empty())
                append(fixes, advice("hccl-tls-mismatch", "device",
                                     {{"node", situation.snapshot.name(node)},
                                      {"devices", join(odd, " ")},
                                      {"value", usual ? "1" : "0"}}));
              return evidence_if(!odd.empty(),
                                 fmt::format("it is {} on NPU {}, and {} on {} others", usual ? "off" : "on",
                                             listed(odd, 16), usual ? "on" : "off", std::max(on, off)));
            });
  finding->fix = first_few(fixes);
}

Strings faults_in(const RankTable& table, const std::set<std::string>& addresses, bool knows_all) {
  if (!table.error.empty()) return {table.error};
  if (table.ranks.empty()) return {};
  Strings faults = evidence_if(table.status != "completed", "status is not \"completed\"");
  append(faults, evidence_if(!table.server_count.empty() &&
                                 table.server_count != std::to_string(table.servers.size()),
                             fmt::format("server_count is {}, for {}", table.server_count,
                                         counted(table.servers.size(), "server"))));
  std::set<std::string> seen;
  for (const std::string& server : table.servers)
    append(faults,
           evidence_if(!seen.insert("server " + server).second, "server_id " + server + " occurs twice"));
  for (const RankEntry& entry : table.ranks) {
    const auto rank = parse_integer(entry.rank);
    append(faults, evidence_if(!rank || *rank < 0 || static_cast<size_t>(*rank) >= table.ranks.size(),
                               fmt::format("rank_id {} is not a string from \"0\" to \"{}\"", entry.rank,
                                           table.ranks.size() - 1)));
    append(faults,
           evidence_if(!seen.insert("rank " + entry.rank).second, "rank_id " + entry.rank + " occurs twice"));
    if (table.servers.size() == 1 || (table.has_super_pods && entry.address.empty())) continue;
    const auto address = IpAddress::parse(entry.address);
    const auto add = [&](const char* fault) {
      faults.push_back(fmt::format("device_ip \"{}\" of rank {} {}", entry.address, entry.rank, fault));
    };
    if (!address) {
      add("is no address");
    } else if (!seen.insert("ip " + entry.address).second) {
      add("occurs twice");
    } else if (knows_all && !addresses.contains(address->text())) {
      add("is on none of these NPUs");
    }
  }
  return faults;
}

void find_bad_rank_tables(const Situation& situation, Diagnosis& diagnosis) {
  std::set<std::string> addresses;
  bool complete = true;
  for (const NodeId node : situation.fabric.nodes) {
    const NpuSurvey npus = situation.snapshot.facts(node).npus.value_or(NpuSurvey{});
    complete &=
        !npus.chips.empty() && all(npus.chips, [](const Npu& chip) { return chip.has_address.has_value(); });
    for (const Npu& chip : npus.chips) addresses.insert(chip.address ? chip.address->text() : "");
  }
  blame(situation, diagnosis,
        {.cause = "hccl-ranktable", .summary = "The rank table that RANK_TABLE_FILE names on {} is wrong."},
        [&](NodeId /*node*/, const Facts& facts) {
          if (!facts.npus || !facts.npus->rank_table) return Strings{};
          // The table may be for more nodes than were named.
          const RankTable& table = *facts.npus->rank_table;
          return faults_in(table, addresses,
                           complete && table.servers.size() <= situation.fabric.nodes.size());
        });
}

// An NPU that neither reaches its peer nor is reached is the one to blame.
void find_unanswered_pings(const Situation& situation, Diagnosis& diagnosis) {
  Finding finding{.cause = "hccl-link",
                  .summary = "An NPU of {} can't reach its peer over the NPUs' own network."};
  std::vector<NodeIds> ends;
  const NodeIds& nodes = situation.fabric.nodes;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const DeviceTrial* trial = find_device_trial(situation.snapshot, nodes[i], DeviceTest::npu_ping);
    if (trial == nullptr) continue;
    for (const NpuPing& ping : trial->pings) {
      if (ping.answered != false) continue;
      ends.push_back({nodes[i], nodes[(i + 1) % nodes.size()]});
      finding.evidence.push_back(fmt::format("NPU {} of {} gets no answer from {}", ping.from,
                                             situation.snapshot.name(nodes[i]), ping.to.text()));
    }
  }
  finding.nodes = common_ends(ends);
  add_finding(situation, diagnosis, finding);
}

void find_hccl_gaps(const Situation& situation, Diagnosis& diagnosis) {
  const auto& engine = situation.snapshot.request.engine;
  const bool expected = engine == Engine::hccl || situation.any_node([](const Facts& facts) {
    return facts.npus && !facts.npus->chips.empty();
  });
  if (!expected) return;
  const Severity severity =
      engine.value_or(Engine::hccl) == Engine::hccl ? Severity::error : Severity::warning;
  const auto has_runtime = [](const Facts& facts) { return facts.npus && !facts.npus->runtime.empty(); };
  blame(situation, diagnosis,
        {.cause = "library-missing",
         .severity = severity,
         .summary = "HCCL can't be loaded on {}.",
         .advice = "hccl"},
        [&](NodeId /*node*/, const Facts& facts) {
          const Library* hccl = facts.library("hccl");
          if (!has_runtime(facts))
            return Strings{facts.npus ? facts.npus->error : "there is no sign of Ascend's driver or of CANN"};
          return hccl == nullptr ? Strings{"there is no libhccl.so"}
                                 : evidence_if(!hccl->error.empty(), hccl->error);
        });
  blame(situation, diagnosis,
        {.cause = "gpu-not-visible",
         .severity = severity,
         .summary = "ACL offers no NPU on {}.",
         .advice = "npu"},
        [&](NodeId /*node*/, const Facts& facts) {
          return evidence_if(has_runtime(facts) && facts.npus->visible == 0,
                             facts.npus && !facts.npus->error.empty() ? facts.npus->error : "it counts 0");
        });
  const Finding* busy =
      blame(situation, diagnosis,
            {.cause = "gpu-busy",
             .severity = situation.severity_for(Engine::hccl),
             .summary = "A job is using an NPU of {}, so HCCL was not run.",
             .advice = "share"},
            [&](NodeId /*node*/, const Facts& facts) {
              if (situation.snapshot.request.use_busy_gpus) return Strings{};
              return mapped(npus_in_use(facts), [](const Npu& chip) {
                return fmt::format("NPU {} is held by pid {}", chip.id, chip.processes[0].pid);
              });
            });
  if (busy != nullptr)
    diagnosis.not_checked.push_back({"hccl", "a job is using the NPUs of " + situation.names(busy->nodes)});
}

// Whether the job needs the NPUs' own network ports. It doesn't within one server, nor within an A3 super
// pod, which shows by HCCL passing without them.
bool needs_npu_ports(const Situation& situation, Diagnosis& diagnosis) {
  if (situation.fabric.nodes.size() < 2) return false;
  const NodeIds limited = situation.nodes_where(has_single_server_npus);
  if (!limited.empty()) {
    diagnosis.not_checked.push_back(
        {"hccl", "on the Ascend 310P it works only within one server; check each alone"});
    return false;
  }
  const CollectiveTrial* hccl = find_collective(situation.snapshot, situation.fabric, Engine::hccl, true);
  if (hccl != nullptr && hccl->passed()) return false;
  // Without that proof, A3 servers none of whose ports has a link are taken for one, unless nothing else can
  // have stopped HCCL.
  const auto is_unplugged_a3 = [](const Npu& chip) {
    return chip.name == "Ascend910" && chip.link_up == false;
  };
  const NodeIds unplugged = situation.nodes_where(
      [&](const Facts& facts) { return facts.npus && all(facts.npus->chips, is_unplugged_a3); });
  const bool has_other_cause = hccl == nullptr || find_cause(diagnosis, "hccl-tls-mismatch") != nullptr;
  return unplugged != situation.fabric.nodes || !has_other_cause;
}

}  // namespace

void find_npu_faults(const Situation& situation, Diagnosis& diagnosis) {
  const auto check = [&](const Finding& finding, const std::function<std::string(const Npu&)>& fault_of) {
    return blame(situation, diagnosis, finding,
                 [&](NodeId /*node*/, const Facts& facts) { return each_chip(facts, fault_of); });
  };
  check({.cause = "npu-fault", .summary = "An NPU of {} reports a fault."}, [](const Npu& chip) {
    return chip.health == "Alarm" || chip.health == "Critical" ? "is in the state " + chip.health : "";
  });
  check({.cause = "npu-fault",
         .severity = Severity::note,
         .confidence = Confidence::possible,
         .summary = "An NPU of {} reports a warning."},
        [](const Npu& chip) { return chip.health == "Warning" ? "is in the state Warning" : ""; });
  find_tls_mismatch(situation, diagnosis);
  if (needs_npu_ports(situation, diagnosis)) {
    const size_t known = diagnosis.findings.size();
    check({.cause = "link-down", .summary = "On {}, an NPU's network port has no link."},
          [](const Npu& chip) { return chip.link_up == false ? "reports DOWN" : ""; });
    check({.cause = "address-missing",
           .summary = "On {}, an NPU's network port has no address.",
           .advice = "npu"},
          [](const Npu& chip) { return chip.has_address == false ? "has none" : ""; });
    if (diagnosis.findings.size() == known) find_unanswered_pings(situation, diagnosis);
  }
  find_bad_rank_tables(situation, diagnosis);
  find_hccl_gaps(situation, diagnosis);
}

}  // namespace allclear
