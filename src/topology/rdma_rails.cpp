#include "topology/rdma_rails.h"

#include <limits>
#include <set>

#include "base/lists.h"
#include "base/units.h"
#include "topology/infiniband_rails.h"
#include "topology/rdma_cards.h"

namespace allclear {
namespace {

constexpr int64_t kBufferBytes = kMiB;
constexpr int64_t kMinBufferBytes = 8192;
constexpr int kSmallPacketBytes = 1024;
constexpr int kMaxServiceLevel = 15;
constexpr double kPciePayloadShare = 0.85;  // After line coding and headers.
// One queue pair doesn't always fill a card, but it does far better than this.
constexpr double kSlowWriteShare = 1.0 / 3;

// The table has holes and its order is an accident, so the entry is found by its type and address.
std::optional<int> gid_for(const RdmaPort& port, const IpAddress& address) {
  const Gid* gid =
      first(port.gids, [&](const Gid& each) { return each.address == address && each.type == "RoCE v2"; });
  return gid != nullptr ? std::optional(gid->index) : std::nullopt;
}

// Where ports share a subnet, TCP strays to the first. RDMA leaves by its own card, and arrives at the right
// one as long as no other answers ARP for it.
bool may_carry_roce(const Snapshot& snapshot, const Rail& rail) {
  const auto answers_only_for_itself = [&](const Endpoint& member) {
    return snapshot.interface(member.port).arp_ignore >= 1;
  };
  return rail.state == RailState::working ||
         (rail.state == RailState::strays && all(rail.members, answers_only_for_itself));
}

std::vector<RdmaRail> roce_rails(const Snapshot& snapshot, const std::vector<Rail>& rails) {
  std::vector<RdmaRail> found;
  for (const Rail& rail : rails) {
    if (rail.network != Network::fabric || !may_carry_roce(snapshot, rail)) continue;
    // A card takes RoCE only for its own addresses, so routes between a mesh's ports are of no use to it.
    if (rail.through_nodes) continue;
    // The part of a routed rail that lies in one rack is tried with the whole.
    const auto holds_it = [&](const Rail& other) {
      return other.routed && !other.through_nodes && other.has_port(rail.members[0].port);
    };
    if (!rail.routed && any(rails, holds_it)) continue;
    RdmaRail rdma;
    for (const Endpoint& member : rail.members) {
      const RdmaPort* port = snapshot.facts(member.port.node).active_rdma_on(member.port.interface);
      if (port == nullptr || !speaks_roce(*port)) break;
      rdma.members.push_back({{member.port.node, port->device, port->port, gid_for(*port, member.address)},
                              port,
                              member.address});
    }
    if (rdma.members.size() == rail.members.size()) found.push_back(rdma);
  }
  return found;
}

// What the first node's ports of those rails claim.
double total_gbps(const std::vector<RdmaRail>& rails, NodeId node) {
  double total = 0;
  for (const RdmaRail& rail : rails) {
    if (const RdmaMember* member = rail.on(node)) total += member->port->rate_gbps.value_or(0);
  }
  return total;
}

bool can_take_part(const Snapshot& snapshot, const RdmaMember& member) {
  const Facts& facts = snapshot.facts(member.end.node);
  return can_open(facts, *member.port) && (!facts.verbs || !member.address || member.end.gid_index);
}

RailState judge(const Snapshot& snapshot, const RdmaFabric& rdma, const RdmaRail& rail) {
  const auto results = rdma.results_of(rail);
  if (!all(rail.members, [&](const RdmaMember& member) { return can_take_part(snapshot, member); }) ||
      !all(results, [](const RdmaTrial* trial) { return trial->passed(); })) {
    return RailState::failing;
  }
  return results.size() == rail.members.size() ? RailState::working : RailState::untested;
}

// NCCL takes these from the environment, so a write that stands for it must too.
RdmaPath path_of_site(const Facts& facts) {
  const auto number = [&](const char* name, int64_t highest) {
    return static_cast<int>(std::clamp<int64_t>(parse_integer(facts.value_of(name)).value_or(0), 0, highest));
  };
  return {.partition_index = number("NCCL_IB_PKEY", UINT16_MAX),
          .service_level = number("NCCL_IB_SL", kMaxServiceLevel),
          .traffic_class = number("NCCL_IB_TC", UINT8_MAX)};
}

// A low limit on locked memory is a cause of its own, and shouldn't hide the state of the wire.
int64_t buffer_bytes_for(const Facts& facts) {
  if (!facts.verbs || facts.verbs->pinning_error.empty()) return kBufferBytes;
  const int64_t quarter_of_limit = facts.system.locked_memory_limit.value_or(0) / 4;
  int64_t bytes = kBufferBytes;
  while (bytes > quarter_of_limit && bytes > kMinBufferBytes) bytes /= 2;
  return bytes;
}

bool join_all_pairs(const std::vector<RdmaRail>& rails, size_t nodes) {
  std::set<std::pair<NodeId, NodeId>> pairs;
  for (const RdmaRail& rail : rails) {
    for (const RdmaMember& a : rail.members) {
      for (const RdmaMember& b : rail.members) pairs.insert({a.end.node, b.end.node});
    }
  }
  return pairs.size() == nodes * nodes;
}

}  // namespace

const RdmaMember* RdmaRail::on(NodeId node) const {
  const auto found = std::partition_point(members.begin(), members.end(),
                                          [&](const RdmaMember& member) { return member.end.node < node; });
  return found != members.end() && found->end.node == node ? &*found : nullptr;
}

const RdmaTrial* RdmaFabric::find(const RdmaTrial& wanted) const {
  const auto found = trials.find({wanted.from, wanted.to, wanted.path_mtu, wanted.attempt});
  return found == trials.end() ? nullptr : found->second;
}

std::vector<const RdmaTrial*> RdmaFabric::results_of(const RdmaRail& rail) const {
  std::vector<const RdmaTrial*> results;
  for (size_t i = 0; i < rail.members.size(); ++i) {
    results.push_back(
        find({.from = rail.members[i].end, .to = rail.members[(i + 1) % rail.members.size()].end}));
  }
  std::erase(results, nullptr);
  return results;
}

RdmaFabric survey_rdma(const Snapshot& snapshot, const NodeIds& nodes, const std::vector<Rail>& rails) {
  RdmaFabric rdma;
  if (nodes.size() < 2) return rdma;
  for (const RdmaTrial& trial : snapshot.rdma_links) {
    // A failure in another partition or class says nothing about the one that jobs use.
    const bool tells = trial.passed() || trial.path == path_of_site(snapshot.facts(trial.from.node));
    if (tells) rdma.trials[{trial.from, trial.to, trial.path_mtu, trial.attempt}] = &trial;
  }
  // NCCL can't mix InfiniBand with RoCE. Where both are active, the smaller one is for storage, and serves
  // only once the larger has failed altogether.
  rdma.rails = infiniband_rails(snapshot, nodes);
  std::vector<RdmaRail> smaller = roce_rails(snapshot, rails);
  if (rdma.rails.empty() || total_gbps(smaller, nodes[0]) > total_gbps(rdma.rails, nodes[0]))
    std::swap(rdma.rails, smaller);
  const auto is_failing = [&](const RdmaRail& rail) {
    return judge(snapshot, rdma, rail) == RailState::failing;
  };
  if (all(rdma.rails, is_failing)) append(rdma.rails, smaller);
  for (RdmaRail& rail : rdma.rails) rail.state = judge(snapshot, rdma, rail);

  const auto sound =
      filtered(rdma.rails, [](const RdmaRail& rail) { return rail.state != RailState::failing; });
  const auto spanning =
      filtered(sound, [&](const RdmaRail& rail) { return rail.members.size() == nodes.size(); });
  rdma.mesh = spanning.empty() && join_all_pairs(sound, nodes.size());
  for (const RdmaRail& rail : rdma.mesh ? sound : spanning) {
    for (const RdmaMember& member : rail.members) {
      auto& own = rdma.chosen[member.end.node];
      if (!any(own, [&](const RdmaMember& each) { return each.port == member.port; })) own.push_back(member);
    }
  }
  return rdma;
}

bool can_open(const Facts& facts, const RdmaPort& port) {
  return !facts.verbs || has(facts.verbs->opened, port.device);
}

std::vector<RdmaTrial> ring_of_writes(const Snapshot& snapshot, const RdmaRail& rail) {
  std::vector<RdmaTrial> writes;
  for (size_t i = 0; i < rail.members.size(); ++i) {
    if (!snapshot.facts(rail.members[i].end.node).verbs || !can_take_part(snapshot, rail.members[i]))
      return {};
    RdmaTrial trial{.from = rail.members[i].end, .to = rail.members[(i + 1) % rail.members.size()].end};
    trial.path = path_of_site(snapshot.facts(trial.from.node));
    trial.buffer_bytes = std::min(buffer_bytes_for(snapshot.facts(trial.from.node)),
                                  buffer_bytes_for(snapshot.facts(trial.to.node)));
    writes.push_back(trial);
  }
  return writes;
}

std::optional<RdmaTrial> with_small_packets(const RdmaTrial& failed) {
  if (failed.stage != RdmaStage::large_write || failed.used_mtu <= kSmallPacketBytes) return std::nullopt;
  return RdmaTrial{.from = failed.from,
                   .to = failed.to,
                   .buffer_bytes = failed.buffer_bytes,
                   .path_mtu = kSmallPacketBytes,
                   .path = failed.path};
}

int one_gid_index(const Facts& facts, int usual) {
  const int64_t own = parse_integer(facts.value_of("NCCL_IB_GID_INDEX")).value_or(-1);
  return own >= 0 ? static_cast<int>(std::min<int64_t>(own, UINT16_MAX)) : usual;
}

int usual_gid_index(const RdmaRail& rail) {
  std::map<int, int> votes;
  for (const RdmaMember& member : rail.members) ++votes[member.end.gid_index.value_or(0)];
  // On a tie the lower wins: it is extra addresses that push an entry down the table.
  return std::max_element(votes.begin(), votes.end(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

std::vector<RdmaTrial> with_one_gid_index(const Snapshot& snapshot, const RdmaRail& rail) {
  std::vector<RdmaTrial> changed;
  if (rail.is_infiniband() || rail.state != RailState::working) return changed;
  const int usual = usual_gid_index(rail);
  for (const RdmaTrial& planned : ring_of_writes(snapshot, rail)) {
    RdmaTrial trial = planned;
    for (RdmaEnd* end : {&trial.from, &trial.to})
      end->gid_index = one_gid_index(snapshot.facts(end->node), usual);
    if (trial.from != planned.from || trial.to != planned.to) changed.push_back(trial);
  }
  return changed;
}

std::optional<double> rdma_ceiling(const Snapshot& snapshot, const RdmaTrial& trial) {
  double gigabits = std::numeric_limits<double>::infinity();
  for (const RdmaEnd& end : {trial.from, trial.to}) {
    const RdmaPort* port = first(snapshot.facts(end.node).rdma, [&](const RdmaPort& each) {
      return each.device == end.device && each.port == end.port;
    });
    if (port == nullptr || !port->pci || !port->rate_gbps || !port->pci->lanes || !port->pci->gigatransfers)
      return std::nullopt;
    gigabits = std::min(
        {gigabits, *port->rate_gbps, *port->pci->lanes * *port->pci->gigatransfers * kPciePayloadShare});
  }
  return gigabits * 1e9;
}

std::optional<RdmaTrial> timed_again(const Snapshot& snapshot, const RdmaTrial& trial) {
  const bool timed = trial.passed() && trial.stream_seconds > 0 && trial.buffer_bytes == kBufferBytes;
  if (!timed || trial.bits_per_second() >= kSlowWriteShare * rdma_ceiling(snapshot, trial).value_or(0))
    return std::nullopt;
  return RdmaTrial{.from = trial.from,
                   .to = trial.to,
                   .buffer_bytes = trial.buffer_bytes,
                   .stream_seconds = 1,
                   .attempt = 1,
                   .path = trial.path};
}

}  // namespace allclear
