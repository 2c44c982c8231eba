#include "rules/blame.h"
#include "rules/rules.h"
#include "topology/link_faults.h"

namespace allclear {
namespace {

bool took_another_port(const LinkTrial& link) {
  return (!link.left_by.empty() && link.left_by != link.from.port.interface) ||
         (!link.replied_by.empty() && link.replied_by != link.to.port.interface);
}

std::string describe(const Situation& situation, const LinkTrial& link) {
  const std::string outcome =
      link.passed() ? fmt::format("the routes took it through {} and {}", link.left_by, link.replied_by)
                    : link.error;
  return fmt::format("{} to {}: {}", situation.name(link.from.port), situation.name(link.to.port), outcome);
}

// Whether an earlier rule has said why this stream failed.
bool is_explained(const Situation& situation, Diagnosis& diagnosis, const Rail& rail, const LinkTrial& link,
                  const std::vector<Block>& blocks) {
  const bool filtered_at_an_end = any(blocks, [&](const Block& block) {
    return block.node == link.from.port.node || block.node == link.to.port.node;
  });
  const auto lacks_route = [&](const Finding& finding) {
    const bool at_an_end = has(finding.nodes, link.from.port.node) || has(finding.nodes, link.to.port.node);
    return finding.cause == "no-route" && (at_an_end || rail.through_nodes);
  };
  return (link.failed_connect && filtered_at_an_end) || reached_a_stranger(situation.snapshot, link) ||
         largest_packet_passed(situation.snapshot, situation.fabric, link) > 0 ||
         (rail.routed && any(diagnosis.findings, lacks_route));
}

// Beside working RDMA, IP over InfiniBand only starts jobs, so it doesn't matter which port its packets take.
bool is_idle_ipoib(const Situation& situation, const Rail& rail) {
  const bool is_ipoib = situation.snapshot.interface(rail.members[0].port).medium == Medium::infiniband;
  return is_ipoib && rail.state == RailState::strays && situation.fabric.uses_rdma();
}

// One rail whose streams never ran, or went astray, is no less filtered than the rest of the node.
void add_untried_ports(const Situation& situation, Finding& finding) {
  if (finding.ports.empty()) return;
  for (const auto& entry : situation.fabric.cabling.places) {
    const Port& port = entry.first;
    if (!has(finding.nodes, port.node) || situation.fabric.cabling.role_of(port) != Network::fabric) continue;
    const bool open = any(situation.snapshot.links, [&](const LinkTrial& link) {
      return link.passed() && (finding.outbound ? link.from : link.to).port == port;
    });
    if (!open) add_once(finding.ports, port);
  }
}

// Nobody filters one network on every node, and leaves the rail beside it open, by accident.
void spare_deliberate_filters(const Situation& situation, Finding& finding) {
  if (situation.fabric.layout != Layout::shared) return;
  for (const Rail& rail : situation.fabric.rails) {
    const bool on_all =
        all(rail.members, [&](const Endpoint& member) { return has(finding.ports, member.port); });
    if (!on_all || rail.wanted_by_user) continue;
    std::erase_if(finding.ports, [&](const Port& port) { return rail.has_port(port); });
    finding.advice = "deliberate";
    finding.values["port"] = shell_quote(rail.members[0].port.interface);
  }
}

const char* why_a_filter(const Block& block) {
  if (block.outbound) return "its own kernel refused the packets";
  return block.link->failed_connect->login_answers ? "ssh's port there answers" : "other packets get there";
}

// Pairs that can't connect, although the sender reaches others and the receiver is reached by others.
std::vector<EndpointPair> cut_pairs(const Rail& rail) {
  if (rail.sweep == nullptr || rail.state != RailState::failing) return {};
  std::vector<EndpointPair> failed = rail.sweep->unconnected;
  for (const LinkTrial* link : rail.streams) {
    if (link->failed_connect) failed.push_back({link->from, link->to});
  }
  std::map<NodeId, size_t> sent;
  std::map<NodeId, size_t> received;
  for (const EndpointPair& pair : failed) {
    ++sent[pair.from.port.node];
    ++received[pair.to.port.node];
  }
  const size_t tried = rail.sweep->offsets.size() + 1;
  return filtered(failed, [&](const EndpointPair& pair) {
    return sent[pair.from.port.node] < tried && received[pair.to.port.node] < tried;
  });
}

}  // namespace

void find_firewalls(const Situation& situation, Diagnosis& diagnosis) {
  const auto blocks = find_blocks(situation.snapshot, situation.fabric);
  for (const bool outbound : {false, true}) {
    Finding finding{
        .cause = "firewall",
        .severity = situation.severity_for_network(),
        .confidence = Confidence::likely,
        .summary = outbound ? "A packet filter on {} stops its own outgoing TCP connections."
                            : "A packet filter on {}, or just before it, stops incoming TCP connections.",
        .outbound = outbound};
    for (const Block& block : blocks) {
      if (block.outbound != outbound) continue;
      const LinkTrial& link = *block.link;
      const Port& port = outbound ? link.from.port : link.to.port;
      if (outbound || link.failed_connect->login_answers) finding.confidence = Confidence::observed;
      finding.nodes.push_back(block.node);
      if (situation.fabric.cabling.role_of(port) == Network::fabric) add_once(finding.ports, port);
      finding.evidence.push_back(describe(situation, link) + "; " + why_a_filter(block));
    }
    add_untried_ports(situation, finding);
    spare_deliberate_filters(situation, finding);
    add_finding(situation, diagnosis, finding);
  }
}

// Such a rail looks sound to anybody who tries it, until a job happens to need that pair.
void escalate_cut_pairs(const Situation& situation, Diagnosis& diagnosis) {
  for (const Rail& rail : situation.fabric.rails) {
    const auto pairs = cut_pairs(rail);
    if (pairs.empty()) continue;
    Finding* finding = first(diagnosis.findings, [&](const Finding& each) {
      const bool of_streams = each.cause == "firewall" || each.cause == "no-route" || each.advice == "stream";
      return of_streams &&
             (has(each.nodes, pairs[0].from.port.node) || has(each.nodes, pairs[0].to.port.node));
    });
    if (finding == nullptr) continue;
    finding->severity = Severity::error;
    finding->evidence.push_back(fmt::format("{} can't connect to {}, although both talk to other nodes",
                                            situation.name(pairs[0].from.port),
                                            situation.name(pairs[0].to.port)));
  }
}

void find_strangers(const Situation& situation, Diagnosis& diagnosis) {
  Finding finding{.cause = "address-duplicate",
                  .severity = situation.severity_for_network(),
                  .summary = "Another machine answers for an address of {}."};
  for (const LinkTrial& link : situation.snapshot.links) {
    if (!situation.snapshot.is_live(link.to.port.node) || !reached_a_stranger(situation.snapshot, link))
      continue;
    if (!matters_to_jobs(situation.fabric, link)) continue;
    finding.nodes.push_back(link.to.port.node);
    finding.evidence.push_back(fmt::format("{} is answered for by {}, and {} has {}", link.to.address.text(),
                                           link.failed_connect->neighbour, situation.name(link.to.port),
                                           situation.snapshot.interface(link.to.port).mac));
  }
  if (find_cause(diagnosis, "address-duplicate") == nullptr) add_finding(situation, diagnosis, finding);
}

void find_failed_links(const Situation& situation, Diagnosis& diagnosis) {
  const Fabric& fabric = situation.fabric;
  const auto blocks = find_blocks(situation.snapshot, fabric);
  const bool ambiguous = find_cause(diagnosis, "subnet-ambiguous") != nullptr;
  std::vector<const LinkTrial*> failed;
  for (const Rail& rail : fabric.rails) {
    const bool is_needless = rail.network != Network::fabric && !fabric.common.empty();
    if (is_needless || rail.aside == Aside::dead_guess) continue;
    const auto streams = rail.all_streams();
    const bool astray = any(streams, [](const LinkTrial* link) { return took_another_port(*link); });
    const bool unused = rail.state == RailState::failing ||
                        (rail.state == RailState::strays && rail.network == Network::fabric);
    if (!unused || (ambiguous && astray) || is_idle_ipoib(situation, rail)) continue;
    append(failed, filtered(streams, [&](const LinkTrial* link) {
             const bool went_astray =
                 rail.routed ? !ends_without_route(fabric, *link).empty() : took_another_port(*link);
             return (!link->passed() || went_astray) &&
                    !is_explained(situation, diagnosis, rail, *link, blocks);
           }));
  }
  Finding finding{
      .cause = "unexplained",
      .severity = situation.severity_for_network(),
      .nodes = common_ends(mapped(failed,
                                  [](const LinkTrial* link) {
                                    return NodeIds{link->from.port.node, link->to.port.node};
                                  })),
      .summary = "A TCP stream didn't cross " + counted(failed.size(), "link") + " at {}.",
      .evidence = mapped(failed, [&](const LinkTrial* link) { return describe(situation, *link); }),
      .advice = "stream"};
  if (fabric.layout == Layout::none) finding.summary += " No network is left that joins all nodes.";
  if (fabric.layout == Layout::management) finding.summary += " Only the management network joins all nodes.";
  add_finding(situation, diagnosis, finding);
}

void find_failed_pairs(const Situation& situation, Diagnosis& diagnosis) {
  if (situation.snapshot.out_of_time) return;
  const auto blocks = find_blocks(situation.snapshot, situation.fabric);
  Finding finding{.cause = "unexplained",
                  .severity = Severity::error,
                  .summary = "At {}, a TCP stream failed on a rail whose other streams pass.",
                  .advice = "stream"};
  std::vector<NodeIds> ends;
  for (const LinkTrial& link : situation.snapshot.links) {
    if (link.passed() || link.purpose() != LinkPurpose::pair) continue;
    const Rail* rail = first(situation.fabric.chosen, [&](const Rail& each) {
      return each.has_port(link.from.port) && each.has_port(link.to.port);
    });
    if (rail == nullptr || is_explained(situation, diagnosis, *rail, link, blocks)) continue;
    ends.push_back({link.from.port.node, link.to.port.node});
    finding.evidence.push_back(describe(situation, link));
  }
  finding.nodes = common_ends(ends);
  add_finding(situation, diagnosis, finding);
}

void find_passing_silences(const Situation& situation, Diagnosis& diagnosis) {
  Finding finding{.cause = "unexplained",
                  .severity = Severity::note,
                  .summary = "At {}, a link fell silent once, and passed when tried again.",
                  .fix = {"If this recurs, look for an overloaded node or a link that flaps."}};
  std::vector<NodeIds> ends;
  const auto add = [&](const auto& from, const auto& to, const std::string& error) {
    if (error.empty()) return;
    ends.push_back({from.node, to.node});
    finding.evidence.push_back(fmt::format("{} to {}: {}", situation.name(from), situation.name(to), error));
  };
  for (const LinkTrial& link : situation.snapshot.links) add(link.from.port, link.to.port, link.first_error);
  for (const RdmaTrial& link : situation.snapshot.rdma_links) add(link.from, link.to, link.first_error);
  finding.nodes = common_ends(ends);
  add_finding(situation, diagnosis, finding);
}

}  // namespace allclear
