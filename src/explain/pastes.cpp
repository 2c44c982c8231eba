// What people paste around a job's output: their commands, and the state of their ports.
#include "base/lists.h"
#include "explain/inferences.h"

namespace allclear::explain {
namespace {

struct PortListing {
  std::string node;
  std::map<std::string, const Sighting*> rows;  // By interface.
  Strings up;
};

// Each run of ibdev2netdev. A paste without prompts shows the next node only by starting over.
std::vector<PortListing> port_listings(const Evidence& evidence) {
  std::vector<PortListing> listings;
  const Lines commands = evidence.lines("port-command");
  auto command = commands.begin();
  std::string prompt;
  for (const Sighting* row : evidence.lines("port")) {
    bool fresh = listings.empty() || listings.back().rows.contains(row->value("interface"));
    for (; command != commands.end() && (*command)->order < row->order; ++command) {
      prompt = (*command)->origin.node;
      fresh = true;
    }
    if (fresh)
      listings.push_back({.node = row->origin.node.empty() ? std::exchange(prompt, "") : row->origin.node});
    listings.back().rows[row->value("interface")] = row;
    if (row->value("state") == "Up") listings.back().up.push_back(row->value("interface"));
  }
  // A node that is listed again may have been recabled in between.
  std::vector<PortListing> latest;
  for (const PortListing& listing : listings) {
    std::erase_if(latest, [&](const auto& old) { return !old.node.empty() && old.node == listing.node; });
    latest.push_back(listing);
  }
  return latest;
}

struct Export {
  std::string value;  // With $NAME looked up.
  const Sighting* line = nullptr;
};

// The last `export` of each variable.
std::map<std::string, Export> exports_in(const Evidence& evidence) {
  std::map<std::string, Export> exports;
  for (const Sighting* line : evidence.lines("export")) {
    std::string value = join(split(line->value("value"), "\"'{}"), "");
    if (value.starts_with('$') && exports.contains(value.substr(1))) value = exports[value.substr(1)].value;
    exports[line->value("variable")] = {value, line};
  }
  return exports;
}

bool is_exported_with_several_values(const Evidence& evidence, const std::string& variable) {
  const Lines exports = filtered(evidence.lines("export"),
                                 [&](const Sighting* line) { return line->value("variable") == variable; });
  return first_by_value(exports, "value").size() > 1;
}

bool is_library_setting(const std::string& variable) {
  constexpr std::array kPrefixes = {"NCCL_", "UCX_", "GLOO_", "NVSHMEM_", "HCCL_"};
  return !variable.starts_with("NCCL_DEBUG") &&
         any(kPrefixes, [&](const char* prefix) { return variable.starts_with(prefix); });
}

void find_named_port_down(const Evidence& evidence, const std::vector<PortListing>& listings,
                          Suspects& suspects) {
  for (const auto& [variable, setting] : exports_in(evidence)) {
    if (!variable.ends_with("_IFNAME") && !variable.ends_with("_if_include") && variable != "UCX_NET_DEVICES")
      continue;
    // With a listing of each node, each may have been given its own name.
    if (listings.size() > 1 && is_exported_with_several_values(evidence, variable)) continue;
    const Strings names = split(setting.value, "=,");
    for (const PortListing& listing : listings) {
      const auto is_down = [&](const std::string& name) {
        return listing.rows.contains(name) && !has(listing.up, name);
      };
      if (names.empty() || listing.up.empty() || !all(names, is_down)) continue;
      const bool crossed = any(listings, [&](const PortListing& other) { return has(other.up, names[0]); });
      suspects.push_back(
          {.cause = "interface-unknown",
           .precedence = Precedence::root,
           .says = fmt::format("{} names {}, which is down on {}. The cable there is in {}.{}", variable,
                               listed(names), listing.node.empty() ? "one node" : listing.node,
                               listed(listing.up),
                               crossed ? " It is crossed, so no one name fits both nodes." : ""),
           .lines = {listing.rows.at(names[0])},
           .support = {setting.line},
           .blamed = {{{listing.node}}}});
    }
  }
}

// Whether Open MPI starts ranks on other nodes without being told to pass the variable on.
bool leaves_behind(const Evidence& evidence, const Sighting& exported) {
  const std::string variable = exported.value("variable");
  const auto mentions = [&](const Sighting* line) { return contains(line->value("options"), variable); };
  return any(evidence.lines("open-mpi-command"), [&](auto* line) { return line->order >= exported.order; }) &&
         !any(evidence.lines("forwarding"), mentions);
}

// The nodes on which NCCL started without the setting that it reports on others.
std::vector<Origin> nodes_without(const Evidence& evidence, const std::string& variable, Lines& support) {
  std::set<std::string> have;
  for (const Sighting* line : evidence.lines("setting")) {
    if (line->value("variable") == variable && have.insert(line->origin.node).second && have.size() == 1)
      support.push_back(line);
  }
  std::vector<Origin> lacking;
  if (have.empty() || !evidence.has_all_of("setting")) return lacking;
  for (const Sighting* line : evidence.lines("interface")) {
    if (line->origin.node.empty() || !have.insert(line->origin.node).second) continue;
    lacking.push_back({line->origin.node});
    support.push_back(line);
  }
  return lacking;
}

}  // namespace

void compare_ports(const Evidence& evidence, Suspects& suspects) {
  if (evidence.shows("success") && !evidence.shows("failure")) return;
  const std::vector<PortListing> listings = port_listings(evidence);
  find_named_port_down(evidence, listings, suspects);
  for (const PortListing& listing : listings) {
    const PortListing& other = listings[0];
    const auto up_there = [&](const std::string& name) { return has(other.up, name); };
    const auto known_there = [&](const std::string& name) { return other.rows.contains(name); };
    if (listing.up.empty() && evidence.has_all_of("port")) {
      suspects.push_back({.cause = "link-down",
                          .confidence = listing.rows.size() > 1 ? Confidence::likely : Confidence::possible,
                          .precedence = Precedence::echo,
                          .says = "None of the node's RDMA ports has a link.",
                          .lines = {listing.rows.begin()->second},
                          .blamed = {{{listing.node}}}});
    } else if (!other.up.empty() && !listing.up.empty() && !any(listing.up, up_there) &&
               all(listing.up, known_there)) {
      suspects.push_back(
          {.cause = "interface-unknown",
           .severity = evidence.shows("failure") ? Severity::error : Severity::warning,
           .precedence = Precedence::echo,
           .says = fmt::format("The cable is crossed: it joins {} to {}, so no one interface name "
                               "fits both nodes.",
                               other.up[0], listing.up[0]),
           .lines = {other.rows.at(other.up[0])},
           .support = {listing.rows.at(listing.up[0])},
           .blamed = {{{other.node}, {listing.node}}}});
    }
  }
}

void follow_exports(const Evidence& evidence, Suspects& suspects) {
  const bool failed =
      evidence.shows("failure") || any(suspects, [](auto& each) { return each.severity == Severity::error; });
  const bool library_missing =
      any(suspects, [](const Suspect& each) { return each.cause == "library-missing"; });
  const Severity without_a_failure = evidence.shows("success") ? Severity::note : Severity::warning;
  for (const auto& [variable, setting] : exports_in(evidence)) {
    const bool path = variable == "LD_LIBRARY_PATH";
    const bool matters = path ? library_missing : is_library_setting(variable);
    if (!matters || !leaves_behind(evidence, *setting.line)) continue;
    Suspect suspect{.cause = "env-not-forwarded",
                    .severity = failed ? Severity::error : without_a_failure,
                    .confidence = Confidence::possible,
                    .precedence = Precedence::echo,
                    .says = "{variable} is exported, but Open MPI carries it to other nodes only with -x.",
                    .lines = {setting.line},
                    .support = {evidence.lines("open-mpi-command").back()}};
    suspect.blamed = variable == "NCCL_SOCKET_IFNAME" ? nodes_without(evidence, variable, suspect.support)
                                                      : std::vector<Origin>{};
    if (path || !suspect.blamed->empty()) {
      suspect.confidence = Confidence::likely;
      suspect.precedence = Precedence::root;
    }
    suspects.push_back(suspect);
  }
  Lines support;
  const std::vector<Origin> lacking = nodes_without(evidence, "NCCL_SOCKET_IFNAME", support);
  if (lacking.empty() || !failed) return;
  suspects.push_back({.cause = "env-not-forwarded",
                      .confidence = Confidence::possible,
                      .precedence = Precedence::echo,
                      .says = "NCCL reports {variable} on some nodes and not on others.",
                      .lines = {support[0]},
                      .support = support,
                      .blamed = lacking,
                      .rivals = {"interface-wrong"}});
}

}  // namespace allclear::explain
