#include "rules/fixes.h"

#include "causes/catalogue.h"
#include "rules/blame.h"
#include "rules/pods.h"
#include "rules/rules.h"

namespace allclear {
namespace {

constexpr size_t kMaxCommandsInALine = 12;

// What to change differs in a container, and under Slurm.
std::string where_it_runs(const Situation& situation, const Finding& finding) {
  if (finding.nodes.empty() || !situation.snapshot.nodes[finding.nodes[0]].facts) return "";
  const Facts& facts = situation.snapshot.facts(finding.nodes[0]);
  if (facts.administration.container || facts.containment) return "docker";
  return facts.administration.slurm_job ? "slurm" : "";
}

Strings commands_for(const Situation& situation, const Finding& finding, const Repairs& repairs) {
  Strings lines;
  for (const auto& [node, steps] : repairs.steps) {
    const auto own = filtered(steps, [&](const RepairStep& step) { return step.cause == finding.cause; });
    if (own.empty() || finding.ports.empty()) continue;
    const std::string commands = own.size() > kMaxCommandsInALine
                                     ? fmt::format("{} commands, which allclear fix prints", own.size())
                                     : join(mapped(own, with_sudo), " && ");
    lines.push_back(fmt::format("On {}: {}", situation.snapshot.name(node), commands));
  }
  return first_few(lines);
}

}  // namespace

void finish_findings(const Situation& situation, Diagnosis& diagnosis, const Repairs& repairs) {
  reword_for_pods(situation, diagnosis);
  for (Finding& finding : diagnosis.findings) {
    if (!finding.fix.empty()) continue;
    Placeholders values = finding.values;
    values.emplace("hosts", situation.host_arguments(situation.fabric.nodes));
    if (!finding.nodes.empty())
      values.insert(
          {{"nodes", situation.names(finding.nodes)}, {"node", situation.snapshot.name(finding.nodes[0])}});
    if (!finding.ports.empty()) values.emplace("port", shell_quote(finding.ports[0].interface));
    if (!finding.advice.empty()) finding.fix = advice(finding.cause, finding.advice, values);
    if (const Strings commands = commands_for(situation, finding, repairs); !commands.empty()) {
      finding.fix.insert(finding.fix.begin(), fmt::format("allclear fix {} --apply", values["hosts"]));
      finding.fix.emplace_back(kOrByHand);
      append(finding.fix, commands);
    }
    for (const std::string& where : {where_it_runs(situation, finding), std::string()}) {
      if (finding.fix.empty()) finding.fix = advice(finding.cause, where, values);
    }
  }
}

}  // namespace allclear
