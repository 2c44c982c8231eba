#include "causes/recognise.h"
#include "libraries/engines.h"
#include "rules/blame.h"
#include "rules/rules.h"
#include "topology/rdma_cards.h"

namespace allclear {
namespace {

bool all_have_efa(const Situation& situation) {
  const NodeIds with_efa =
      situation.nodes_where([](const Facts& facts) { return !active_efa_ports(facts).empty(); });
  return with_efa.size() > 1 && with_efa == situation.fabric.nodes;
}

// The variable that keeps NCCL off EFA, or "".
std::string setting_against_efa(const Facts& facts) {
  if (lower(facts.value_of("NCCL_NET_PLUGIN")) == "none") return "NCCL_NET_PLUGIN";
  if (has(Strings{"socket", "ib"}, lower(facts.value_of("NCCL_NET")))) return "NCCL_NET";
  const std::string provider = lower(facts.value_of("FI_PROVIDER"));
  const bool names_efa = has(split(provider, "^,"), "efa");
  return !provider.empty() && names_efa == provider.starts_with('^') ? "FI_PROVIDER" : "";
}

// By node, as its first rank that has logged anything tells.
std::map<NodeId, OfiPlugin> plugins_in(const CollectiveTrial& trial) {
  std::map<NodeId, OfiPlugin> plugins;
  for (const RankResult& rank : trial.ranks) {
    if (rank.plugin) plugins.emplace(rank.node, *rank.plugin);
  }
  return plugins;
}

// "" if it took EFA.
std::string plugin_fault(const std::map<NodeId, OfiPlugin>& plugins, NodeId node) {
  if (!plugins.contains(node))
    return "NCCL has logged no line of the plug-in aws-ofi-nccl, so it didn't load";
  const OfiPlugin& plugin = plugins.at(node);
  if (plugin.provider == "efa") return "";
  if (!plugin.provider.empty()) return "the plug-in took libfabric's provider " + plugin.provider;
  return "the plug-in loaded, and failed" + (plugin.warning.empty() ? "" : ": " + plugin.warning);
}

Finding* blame_the_plugin(const Situation& situation, const CollectiveTrial& trial, Finding finding,
                          Diagnosis& diagnosis) {
  const auto plugins = plugins_in(trial);
  std::string variable;
  Finding* found = blame(situation, diagnosis, std::move(finding), [&](NodeId node, const Facts& facts) {
    const std::string fault = plugin_fault(plugins, node);
    const std::string setting = fault.empty() ? "" : setting_against_efa(facts);
    if (setting.empty()) return evidence_if(!fault.empty(), fault);
    variable = setting;
    return Strings{fmt::format("{}={} keeps NCCL off EFA", setting, facts.value_of(setting))};
  });
  if (found == nullptr || variable.empty()) return found;
  found->advice = "setting";
  found->values["variable"] = variable;
  return found;
}

void find_unopened_efa(const Situation& situation, const CollectiveTrial& trial, Diagnosis& diagnosis) {
  const auto plugins = plugins_in(trial);
  blame(situation, diagnosis,
        {.cause = "rdma-device-missing",
         .summary = "On {}, NCCL has found only some of the EFA devices.",
         .advice = "efa"},
        [&](NodeId node, const Facts& facts) {
          if (!plugins.contains(node) || plugins.at(node).provider != "efa" || !plugins.at(node).nics)
            return Strings{};
          const auto ports = active_efa_ports(facts);
          const auto closed = filtered(ports, [&](const RdmaPort* port) { return !can_open(facts, *port); });
          // A job that was given a part of the GPUs is rightly given a part of the devices.
          const bool has_all_gpus = facts.gpus.devices.size() >= gpu_places(facts).size();
          const int found = *plugins.at(node).nics;
          return evidence_if(
              has_all_gpus && !closed.empty() && found < static_cast<int>(ports.size()),
              fmt::format("the plug-in found {} of {}; programs can't open {}", found, ports.size(),
                          listed(mapped(
                              closed, [](const RdmaPort* port) { return port->device; }))));
        });
}

}  // namespace

void find_unused_efa(const Situation& situation, const CollectiveTrial& trial, Diagnosis& diagnosis) {
  if (!all_have_efa(situation)) return;
  const Measurement measured = measure(situation.snapshot, situation.fabric, trial);
  if (measured.transport != "tcp") return find_unopened_efa(situation, trial, diagnosis);
  const size_t devices = active_efa_ports(situation.snapshot.facts(situation.fabric.nodes[0])).size();
  Finding finding{.cause = "rdma-unused",
                  .summary = fmt::format("{} ran over TCP, beside {} on each node.", measured.library,
                                         counted(devices, "EFA device")),
                  .advice = "efa"};
  Finding* found = blame_the_plugin(situation, trial, finding, diagnosis);
  finding.nodes = situation.fabric.nodes;
  if (found == nullptr) found = add_finding(situation, diagnosis, finding);
  found->evidence.push_back("its sockets carried the data through " + listed(measured.devices));
}

void find_efa_failures(const Situation& situation, Diagnosis& diagnosis) {
  const CollectiveTrial* trial = find_collective(situation.snapshot, situation.fabric, Engine::nccl, true);
  if (trial == nullptr || trial->finished() || !all_have_efa(situation)) return;
  const CollectiveTrial* retried = find_variant(situation.snapshot, situation.fabric, Engine::nccl);
  if (retried == nullptr || retried->cure != kOverSockets || !retried->passed()) return;
  const Strings proof = {"over EFA, " + trial->error, fmt::format("with {}, it passes", retried->cure)};
  const Severity severity = situation.severity_for(Engine::nccl);
  Finding* found =
      blame_the_plugin(situation, *trial,
                       {.cause = "rdma-unused",
                        .severity = severity,
                        .summary = "NCCL takes EFA on the other nodes and not on {}, so they can't connect.",
                        .advice = "efa"},
                       diagnosis);
  if (found != nullptr) return append(found->evidence, proof);
  // A failure of the plug-in that a signature knows is more exact than this.
  const auto is_known = [](const RankResult& rank) {
    const auto known = recognise(rank.output);
    return known && known->cause != "rdma-unreachable" && known->cause != "firewall";
  };
  if (any(trial->ranks, is_known)) return;
  add_finding(situation, diagnosis,
              {.cause = "firewall",
               .severity = severity,
               .confidence = Confidence::likely,
               .nodes = situation.fabric.nodes,
               .summary = "EFA traffic doesn't get through between {}, although TCP does. Their security "
                          "group drops it, or they are in different zones.",
               .evidence = proof,
               .advice = "efa",
               .of_software = true});
}

}  // namespace allclear
