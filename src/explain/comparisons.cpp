// What should be alike on all nodes, and where their addresses lie.
#include <bit>

#include "base/ip_address.h"
#include "base/lists.h"
#include "explain/inferences.h"

namespace allclear::explain {
namespace {

// Blames those who disagree with the most. A rank or node with two values shows two runs, not a difference.
std::optional<Suspect> disagreement(const Lines& lines, const std::string& field) {
  const auto examples = first_by_value(lines, field);
  if (examples.size() < 2) return std::nullopt;
  std::map<std::string, const Sighting*> by_speaker;
  std::map<std::string, size_t> votes;
  for (const Sighting* line : lines) {
    const auto& [node, rank] = line->origin;
    if (node.empty() && !rank) continue;
    const auto [entry, fresh] = by_speaker.emplace(node.empty() ? std::to_string(*rank) : node, line);
    if (entry->second->value(field) != line->value(field)) return std::nullopt;
    if (fresh) ++votes[line->value(field)];
  }
  std::string usual = lines[0]->value(field);
  for (const auto& [value, count] : votes) {
    if (count > votes[usual]) usual = value;
  }
  Suspect suspect{
      .confidence = votes.size() > 1 && votes[usual] > 0 ? Confidence::likely : Confidence::possible,
      .support = {examples.at(usual)}};
  for (const Sighting* line : lines) {
    if (line->value(field) != usual) suspect.lines.push_back(line);
  }
  suspect.says = fmt::format("{} and {}", usual, suspect.lines[0]->value(field));
  return suspect;
}

// Logs don't show the mask, and this is the usual one.
std::optional<IpAddress> subnet_of(const std::string& address) {
  const auto ip = IpAddress::parse(address);
  return ip && !ip->is_v6() ? std::optional(ip->masked(24)) : std::nullopt;
}

void judge_failed_connect(const Evidence& evidence, const Sighting& failed, Suspects& suspects) {
  const auto subnet = subnet_of(failed.value("address"));
  const Lines interfaces = evidence.lines("interface");
  const auto* own = first(interfaces, [&](auto* line) { return line->origin.node == failed.origin.node; });
  if (!subnet || own == nullptr || subnet->is_link_local() || !subnet_of((*own)->value("address"))) return;
  const bool neighbour = subnet_of((*own)->value("address")) == subnet;
  if (neighbour && failed.value("error") == "No route to host") {
    suspects.push_back({.cause = "firewall",
                        .says = "{address} is on this node's own subnet and has joined the job, so its \"No "
                                "route to host\" is most likely a packet filter's rejection.",
                        .lines = {&failed},
                        .support = {*own},
                        .blamed = {{{failed.value("address")}}}});
  } else if (!neighbour) {
    const auto* peer =
        first(interfaces, [&](auto* line) { return line->value("address") == failed.value("address"); });
    const bool other_name = peer != nullptr && (*peer)->value("interface") != (*own)->value("interface");
    suspects.push_back(
        {.cause = "interface-wrong",
         .confidence = other_name ? Confidence::likely : Confidence::possible,
         .precedence = Precedence::echo,
         .says = fmt::format("This node chose {} at {}, and can't reach the peer's {{address}} in "
                             "another subnet.",
                             (*own)->value("interface"), (*own)->value("address")),
         .lines = {&failed},
         .support = peer != nullptr ? Lines{*own, *peer} : Lines{*own},
         .blamed = std::vector<Origin>{},
         .rivals = {"no-route", "firewall"}});
  }
}

// An interface as `ip address` or ifconfig lists it.
struct ListedPort {
  const Sighting* line;
  Cidr address;
  size_t listing;
};

std::optional<Cidr> address_in(const Sighting& line) {
  const auto mask = IpAddress::parse(line.value("mask"));
  if (!mask) return Cidr::parse(line.value("address") + "/" + line.value("prefix"));
  int prefix = 0;
  for (const char byte : mask->bytes()) prefix += std::popcount(static_cast<uint8_t>(byte));
  return Cidr::parse(fmt::format("{}/{}", line.value("address"), prefix));
}

// A paste seldom names its nodes. The next one begins where names repeat, numbers fall, or other text lies
// between.
std::vector<ListedPort> listed_ports(const Evidence& evidence) {
  constexpr size_t kMaxPorts = 256;
  constexpr uint64_t kMaxLinesApart = 16;
  std::vector<ListedPort> ports;
  std::set<std::string> names;
  size_t listing = 0;
  for (const Sighting* line : evidence.lines("address")) {
    const auto address = address_in(*line);
    if (!address || ports.size() == kMaxPorts) continue;
    if (const Sighting* last = ports.empty() ? nullptr : ports.back().line;
        last != nullptr && (names.contains(line->value("interface")) || line->source != last->source ||
                            line->line > last->line + kMaxLinesApart ||
                            line->integer("index").value_or(1) <= last->integer("index").value_or(0))) {
      ++listing;
      names.clear();
    }
    names.insert(line->value("interface"));
    ports.push_back({line, *address, listing});
  }
  return ports;
}

std::optional<Suspect> clash_of(const ListedPort& one, const ListedPort& other) {
  if (one.address.subnet() != other.address.subnet() || one.address == other.address) return std::nullopt;
  Suspect suspect{.confidence = Confidence::possible,
                  .lines = {one.line},
                  .support = {other.line},
                  .blamed = std::vector<Origin>{}};
  const auto mtus = std::pair(one.line->value("mtu"), other.line->value("mtu"));
  if (one.listing == other.listing) {
    suspect.cause = "subnet-ambiguous";
    suspect.says = fmt::format("A connection failed, and one node's {} and {} both lie in {}.",
                               one.line->value("interface"), other.line->value("interface"),
                               one.address.subnet().text());
  } else if (mtus.first != mtus.second && !mtus.first.empty() && !mtus.second.empty()) {
    suspect.cause = "mtu-mismatch";
    suspect.says = fmt::format("A connection failed, and {} has MTU {} while {} has {}.",
                               one.address.ip.text(), mtus.first, other.address.ip.text(), mtus.second);
  } else {
    return std::nullopt;
  }
  return suspect;
}

// Many such nodes work, so this counts only when a connection failed and nothing else says why.
void judge_listed_ports(const Evidence& evidence, Suspects& suspects) {
  const Strings failures = {"mpi-connect",  "socket-failure",     "stray-connection",
                            "rdma-failure", "rdma-setup-failure", "first-collective-hangs"};
  if (!any(failures, [&](const std::string& name) { return evidence.shows(name); }) ||
      any(suspects, [](const Suspect& each) { return each.confidence != Confidence::possible; }))
    return;
  const std::vector<ListedPort> ports = listed_ports(evidence);
  for (size_t i = 0; i < ports.size(); ++i) {
    for (size_t j = i + 1; j < ports.size(); ++j) {
      if (const auto suspect = clash_of(ports[i], ports[j])) return suspects.push_back(*suspect);
    }
  }
}

}  // namespace

void compare_nodes(const Evidence& evidence, Suspects& suspects) {
  struct Comparison {
    const char* sign;
    const char* cause;
    const char* subject;
    bool fatal;
  };
  for (const auto& [sign, cause, subject, fatal] :
       {Comparison{"nccl-version", "nccl-version-mismatch", "load different versions of NCCL", true},
        Comparison{"network", "nodes-differ", "chose different networks", true},
        Comparison{"driver-version", "nodes-differ", "have different CUDA drivers", false}}) {
    auto suspect = disagreement(evidence.lines(sign), "value");
    const bool went_well =
        !evidence.shows("failure") && (evidence.shows("success") || evidence.shows("progress"));
    if (!suspect || went_well) continue;
    suspect->cause = cause;
    suspect->says = fmt::format("The ranks {}: {}.", subject, suspect->says);
    if (!fatal) suspect->confidence = Confidence::possible;
    // Lines that don't say who printed them may come from two runs, or from two libraries in one process.
    if (suspect->confidence == Confidence::possible && !evidence.shows("failure")) continue;
    if (suspect->confidence == Confidence::possible)
      suspect->precedence = fatal ? Precedence::echo : Precedence::symptom;
    // A node that finds no RDMA device is why the networks differ.
    if (const Lines none = evidence.lines("no-rdma-device");
        sign == std::string("network") && !none.empty()) {
      suspect->cause = "rdma-device-missing";
      append(suspect->support, suspect->lines);
      suspect->lines = none;
    }
    suspects.push_back(*suspect);
  }
}

void compare_addresses(const Evidence& evidence, Suspects& suspects) {
  if (const Lines failed = evidence.lines("connect-failed"); !failed.empty())
    judge_failed_connect(evidence, *failed[0], suspects);

  const bool peer_died = any(suspects, [](const Suspect& each) {
    return each.cause == "rank-died" && each.confidence != Confidence::possible;
  });
  // Most RoCE fabrics of direct cables have no router, so a peer in another subnet may be on another cable.
  for (Suspect& suspect : suspects) {
    if (suspect.cause != "rdma-unreachable") continue;
    const auto local = subnet_of(suspect.lines[0]->value("local"));
    const auto remote = subnet_of(suspect.lines[0]->value("remote"));
    if (local && local == remote && !peer_died) continue;
    if (!local || !remote || peer_died) {
      if (suspect.precedence != Precedence::echo) continue;
      suspect.confidence = Confidence::possible;
      suspect.says = "RDMA packets went unanswered until the retries ran out.";
      suspect.rivals = {"rdma-gid", "link-down", "rank-died"};
      continue;
    }
    suspect.confidence = Confidence::possible;
    suspect.says = "A queue pair at {local} can't reach {remote}, which seems to be in another subnet.";
    suspect.rivals = {"no-route", "miscabled", "subnet-ambiguous"};
  }
  judge_listed_ports(evidence, suspects);
}

}  // namespace allclear::explain
