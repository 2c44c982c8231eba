#include "model/snapshot.h"

#include <stdexcept>

#include "base/files.h"
#include "base/lists.h"
#include "model/each_field.h"
#include "model/secrets.h"

namespace allclear {
namespace {

constexpr size_t kMaxSnapshotBytes = size_t{400} << 20;

// The pure code indexes by these without looking, so a file that was edited or damaged stops here.
bool refers_to_known_nodes(const Snapshot& snapshot) {
  const auto surveyed = [&](NodeId node) {
    return node < snapshot.nodes.size() && snapshot.nodes[node].facts;
  };
  const auto probe_fits = [&](const Probe& probe) {
    return surveyed(probe.from.node) && surveyed(probe.to.node);
  };
  const auto link_fits = [&](const LinkTrial& link) {
    return surveyed(link.from.port.node) && surveyed(link.to.port.node);
  };
  const auto collective_fits = [&](const CollectiveTrial& trial) {
    const auto reported = [](const RankResult& rank) { return rank.report.has_value(); };
    return all(trial.participants, [&](const Participant& each) { return surveyed(each.node); }) &&
           all(trial.ranks, [&](const RankResult& rank) { return surveyed(rank.node); }) &&
           (!trial.finished() || (!trial.ranks.empty() && all(trial.ranks, reported)));
  };
  const auto sweep_fits = [&](const PairSweep& sweep) {
    return all(sweep.unconnected, [&](const EndpointPair& pair) { return link_fits({pair.from, pair.to}); });
  };
  const auto round_fits = [&](const ProbeRound& round) {
    return all(round.probes, probe_fits) && all(round.sweeps, sweep_fits);
  };
  const auto rdma_fits = [&](const RdmaTrial& trial) {
    return surveyed(trial.from.node) && surveyed(trial.to.node) &&
           surveyed(trial.failed_on.value_or(trial.to.node));
  };
  return all(snapshot.probe_rounds, round_fits) && all(snapshot.links, link_fits) &&
         all(snapshot.rdma_links, rdma_fits) &&
         all(snapshot.device_trials, [&](const DeviceTrial& trial) { return surveyed(trial.node); }) &&
         all(snapshot.collectives, collective_fits);
}

// The first release stored only the words of a failure.
void add_kinds_of_failure(Snapshot& snapshot) {
  for (CollectiveTrial& trial : snapshot.collectives) {
    if (trial.finished() || trial.failure) continue;
    if (contains(trial.error, "CUDA error")) trial.failure = CollectiveFailure::device;
    if (contains(trial.error, "didn't finish")) trial.failure = CollectiveFailure::timed_out;
  }
}

}  // namespace

NodeIds Snapshot::live_nodes() const {
  NodeIds live;
  for (NodeId node = 0; node < nodes.size(); ++node) {
    if (is_live(node)) live.push_back(node);
  }
  return live;
}

Strings Snapshot::names(const NodeIds& ids) const {
  return mapped(ids, [&](NodeId node) { return name(node); });
}

Strings Snapshot::host_names() const {
  Strings found = mapped(live_nodes(), [&](NodeId node) { return facts(node).identity.host_name; });
  std::sort(found.begin(), found.end());
  return found;
}

const Interface& Snapshot::interface(const Port& port) const {
  const Interface* found = facts(port.node).interface(port.interface);
  if (found == nullptr) throw std::out_of_range("no interface " + port.interface + " on " + name(port.node));
  return *found;
}

void mask_secrets(Snapshot& snapshot) {
  for (Node& node : snapshot.nodes) {
    node.host.access.exec = command_without_secrets(node.host.access.exec);
    for (Alias& alias : node.aliases) alias.host.access.exec = node.host.access.exec;
  }
  const auto mask = [](auto& text) {
    if constexpr (std::is_same_v<decltype(text), std::string&>) {
      if (text.find_first_of("=@") != std::string::npos) text = without_secrets(text);
    }
  };
  // Programs are started by these, and a directory may well be called key=5.
  const auto is_path = [](const auto& /*owner*/, const std::string& key) {
    return has(std::array{"directory", "path", "launcher", "library", "runtime"}, key);
  };
  change_each_text(snapshot, mask, is_path);
}

void forget_exec_templates(Snapshot& snapshot) {
  for (Node& node : snapshot.nodes) {
    Access& access = node.host.access;
    if (!access.exec.empty()) access.exec = access.replaces_ssh() ? "COMMAND {host}" : "COMMAND";
    for (Alias& alias : node.aliases) alias.host.access.exec = access.exec;
  }
}

Result<Snapshot> parse_snapshot(std::string_view text) {
  const auto header = decode<SnapshotHeader>(text);
  if (!header) return header.error().within("not a snapshot");
  if (!header->allclear_snapshot) {
    return Error{"not a snapshot; `allclear check --save FILE` writes one, and the output of --json is none"};
  }
  if (*header->allclear_snapshot != kSnapshotFormat) {
    return Error{fmt::format("snapshot format {}, and this allclear reads format {}; use a newer release",
                             *header->allclear_snapshot, kSnapshotFormat)};
  }
  auto snapshot = decode<Snapshot>(text);
  if (!snapshot) return snapshot.error().within("damaged snapshot");
  if (snapshot->nodes.empty()) return Error{"damaged snapshot: it has no nodes"};
  if (!refers_to_known_nodes(*snapshot)) return Error{"damaged snapshot: a trial doesn't fit its nodes"};
  add_kinds_of_failure(*snapshot);
  mask_secrets(*snapshot);
  return snapshot;
}

Result<Snapshot> load_snapshot(const std::string& path) {
  const auto text = read_user_text(path, kMaxSnapshotBytes);
  if (!text) return text.error();
  auto snapshot = parse_snapshot(*text);
  if (!snapshot) return snapshot.error().within(path);
  return snapshot;
}

Status save_snapshot(Snapshot snapshot, const std::string& path) {
  forget_exec_templates(snapshot);
  return replace_file(path, encode(snapshot) + "\n");
}

}  // namespace allclear
