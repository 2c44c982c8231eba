#include <fmt/core.h>

#include "base/lists.h"
#include "repair/repair_planner.h"

namespace allclear {
namespace {

// What to let pass, in the words of each tool.
struct Opening {
  std::string cause;
  std::string hook;
  std::string tag;
  std::string nft;
  std::string iptables;
  std::string ufw;
  std::string firewalld;  // Empty where it has no such rule.
};

// For awk on a listing of nft: keeps the current table in t, and the chain in c.
constexpr const char* kTrackPlace = R"($1=="table"{t=$2" "$3} $1=="chain"{c=$2})";

// An accept in a table of our own wouldn't overrule another table's drop, so it goes on top of each chain.
void open_with_nft(RepairPlanner& planner, const Port& port, const Opening& opening) {
  const std::string rule = fmt::format(R"({} accept comment "{}")", opening.nft, opening.tag);
  const std::string undo = fmt::format(
      R"(nft -a list ruleset | awk '{} index($0, "\"{}\""){{print "delete rule", t, c, "handle", $NF}}' | nft -f -)",
      kTrackPlace, opening.tag);
  const auto& chains = planner.snapshot.facts(port.node).administration.chains;
  if (!chains || !all(*chains, [](const FilterChain& chain) {
        return all(words(chain.table + " " + chain.name), is_plain_name);
      })) {
    const std::string command = fmt::format(
        R"(nft list chains | awk -v r='{}' '{} /type filter hook {} / && t ~ /^(ip|inet) /{{print "insert rule", t, c, r}}' | nft -f -)",
        rule, kTrackPlace, opening.hook);
    return planner.add(
        port, {.kind = RepairKind::open_firewall, .cause = opening.cause, .command = command, .undo = undo});
  }
  for (const FilterChain& chain : *chains) {
    if (chain.hook != opening.hook || (!chain.table.starts_with("ip ") && !chain.table.starts_with("inet ")))
      continue;
    planner.add(port, {.kind = RepairKind::open_firewall,
                       .cause = opening.cause,
                       .command = fmt::format("nft 'insert rule {} {} {}'", chain.table, chain.name, rule),
                       .undo = undo});
  }
}

void open(RepairPlanner& planner, const Port& port, const Opening& opening) {
  const std::string& tool = planner.snapshot.facts(port.node).administration.firewall;
  if (tool == "nft") return open_with_nft(planner, port, opening);
  RepairStep step{.kind = RepairKind::open_firewall, .cause = opening.cause};
  if (tool == "ufw") {
    const std::string start = opening.hook == "forward" ? "ufw route " : "ufw ";
    step.command = start + "prepend allow " + opening.ufw;
    step.undo = start + "delete allow " + opening.ufw;
    step.survives_reboot = true;
  } else if (tool == "firewalld" && !opening.firewalld.empty()) {
    step.command = "firewall-cmd --zone=trusted --add-" + opening.firewalld;
    step.undo = "firewall-cmd --zone=trusted --remove-" + opening.firewalld;
    step.lasting_command = "firewall-cmd --permanent --zone=trusted --add-" + opening.firewalld;
    step.lasting_undo = "firewall-cmd --permanent --zone=trusted --remove-" + opening.firewalld;
  } else if (tool == "iptables") {
    step.command = fmt::format("iptables -w -I {} {} -j ACCEPT", upper(opening.hook), opening.iptables);
    step.undo = fmt::format("iptables -w -D {} {} -j ACCEPT", upper(opening.hook), opening.iptables);
  }
  if (!step.command.empty()) planner.add(port, step);
}

// The other nodes' addresses on its wire; or, where routes lead further, on the whole fabric.
std::set<IpAddress> peers_of(RepairPlanner& planner, const Port& port) {
  const Cabling& cabling = planner.fabric.cabling;
  const Segment* wire = cabling.segment_of(port);
  const bool whole = wire != nullptr && wire->nodes.size() == planner.fabric.nodes.size();
  std::set<Port> ports;
  for (const Segment& segment : cabling.segments) {
    if (whole ? &segment == wire : segment.role == Network::fabric)
      ports.insert(segment.ports.begin(), segment.ports.end());
  }
  for (const Rail& rail : planner.fabric.rails) {
    if (whole || !rail.routed || rail.network != Network::fabric) continue;
    for (const Endpoint& member : rail.members) ports.insert(member.port);
  }
  std::set<IpAddress> peers;
  for (const Port& other : ports) {
    if (other.node == port.node) continue;
    for (const Cidr& address : planner.addresses[other]) peers.insert(address.ip);
  }
  return peers;
}

}  // namespace

void open_firewalls(RepairPlanner& planner) {
  for (const Finding& finding : planner.findings) {
    if (finding.cause != "firewall" && finding.cause != "rdma-unreachable") continue;
    const bool out = finding.outbound;
    for (const Port& port : finding.ports) {
      if (!planner.may_change({port})) continue;
      for (const IpAddress& peer : peers_of(planner, port)) {
        const auto words = [&](const char* inbound, const char* outbound) {
          return fmt::format(fmt::runtime(out ? outbound : inbound), port.interface, peer.text());
        };
        open(planner, port,
             {.cause = finding.cause,
              .hook = out ? "output" : "input",
              .tag = words("allclear-in-{}-{}", "allclear-out-{}-{}"),
              .nft = words(R"(iifname "{}" ip saddr {})", R"(oifname "{}" ip daddr {})"),
              .iptables = words("-i {} -s {}", "-o {} -d {}"),
              .ufw = words("in on {} from {}", "out on {} to {}"),
              .firewalld = out ? "" : "source=" + peer.text()});
      }
    }
  }
}

// Docker and ufw both drop what would be forwarded.
void open_forwarding(RepairPlanner& planner, const Port& from, const Port& to) {
  const auto words = [&](const char* form) {
    return fmt::format(fmt::runtime(form), from.interface, to.interface);
  };
  open(planner, from,
       {.cause = "no-route",
        .hook = "forward",
        .tag = words("allclear-forward-{}-{}"),
        .nft = words(R"(iifname "{}" oifname "{}")"),
        .iptables = words("-i {} -o {}"),
        .ufw = words("in on {} out on {}")});
}

}  // namespace allclear
