#include "schedule/link_schedule.h"

#include <set>

#include "base/lists.h"
#include "libraries/doubts.h"
#include "schedule/pair_sweeps.h"
#include "topology/link_faults.h"
#include "topology/pairs.h"
#include "topology/rail_crossings.h"
#include "topology/roles.h"
#include "topology/slow_links.h"

namespace allclear {
namespace {

constexpr double kStreamSeconds = 0.3;
constexpr double kWriteSeconds = 0.2;
// Of a launch's ring, so many are timed briefly: whichever node is slow, one of them doesn't touch it.
constexpr size_t kGaugedAtLaunch = 3;
// No management network that is left alone can be four times as fast as this.
constexpr double kAmpleRate = 2.5e9;

template <typename Trial>
std::vector<Trial> timed(std::vector<Trial> trials, double seconds) {
  for (Trial& trial : trials) trial.stream_seconds = seconds;
  return trials;
}

std::vector<LinkTrial> rail_links(const Fabric& fabric, Network network) {
  std::vector<LinkTrial> links;
  for (const Rail& rail : fabric.rails) {
    const bool matters = network == Network::fabric || fabric.spans(rail);
    if (rail.network == network && matters && rail.streams.size() < rail.members.size())
      append(links, ring_of_links(rail.members));
  }
  return links;
}

// A launch only opens the links, except where nothing else tells a slow network from the fabric.
std::vector<LinkTrial> launch_links(const Snapshot& snapshot, const Fabric& fabric) {
  std::vector<LinkTrial> links;
  for (const Rail& rail : fabric.rails) {
    if (rail.network != Network::fabric) continue;
    std::vector<LinkTrial> ring = ring_of_links(rail.members);
    const bool has_rival = fabric.spans(rail) && fabric.rails.size() > 1;
    if (has_rival && needs_gauging(snapshot, rail)) {
      for (size_t i = 0; i < std::min(ring.size(), kGaugedAtLaunch); ++i)
        ring[i].stream_seconds = gauge_of(rail).stream_seconds;
    }
    append(links, ring);
  }
  return filtered(links, [&](const LinkTrial& link) { return fabric.links.find(link) == nullptr; });
}

// The network with the default route carries other people's logins. It is timed, briefly and between two
// nodes, only if all that passes for the fabric has turned out slow.
std::vector<LinkTrial> gauges(const Snapshot& snapshot, const Fabric& fabric) {
  const auto is_slow = [&](const Rail& rail) {
    const LinkTrial* fastest = fastest_stream(rail);
    return fastest != nullptr && !limited_by_processor(*fastest) && fastest->bits_per_second() < kAmpleRate &&
           needs_gauging(snapshot, rail);
  };
  std::vector<LinkTrial> links;
  if (fabric.layout != Layout::shared || !all(fabric.chosen, is_slow)) return links;
  for (const Rail& rail : fabric.rails) {
    if (rail.aside == Aside::default_route && fabric.spans(rail) && needs_gauging(snapshot, rail))
      links.push_back(gauge_of(rail));
  }
  return links;
}

NodeId node_of(const Endpoint& end) { return end.port.node; }
NodeId node_of(const RdmaEnd& end) { return end.node; }

// Those not yet run. Trials that are timed must not share a node's CPU or its bus, so the rest wait their
// turn.
template <typename Trial, typename Index>
std::vector<Trial> next_batch(const Index& done, const std::vector<Trial>& wanted) {
  std::vector<Trial> batch;
  std::set<NodeId> sending;
  std::set<NodeId> receiving;
  for (const Trial& trial : wanted) {
    const bool busy = sending.contains(node_of(trial.from)) || receiving.contains(node_of(trial.to));
    if (done.find(trial) != nullptr || (busy && trial.stream_seconds > 0)) continue;
    sending.insert(node_of(trial.from));
    receiving.insert(node_of(trial.to));
    batch.push_back(trial);
  }
  return batch;
}

// The same for trials that don't depend on each other: all batches, and not just the first.
template <typename Trial, typename Index>
Batches<Trial> all_batches(const Index& done, std::vector<Trial> wanted) {
  Batches<Trial> batches;
  std::map<NodeId, size_t> free_to_send;
  std::map<NodeId, size_t> free_to_receive;
  for (Trial& trial : wanted) {
    if (done.find(trial) != nullptr) continue;
    size_t place = 0;
    if (trial.stream_seconds > 0) {
      size_t& sender = free_to_send[node_of(trial.from)];
      size_t& receiver = free_to_receive[node_of(trial.to)];
      place = std::max(sender, receiver);
      sender = place + 1;
      receiver = place + 1;
    }
    if (place == batches.size()) batches.emplace_back();
    batches[place].push_back(std::move(trial));
  }
  return batches;
}

// A switch port may drop large frames one way only. The one stream that stalls then doesn't say at which end,
// so each end is tried with a third node.
std::vector<LinkTrial> with_a_third_node(const Fabric& fabric, const Rail& rail) {
  const auto has_stalled = [&](const LinkTrial& link) {
    const LinkTrial* result = fabric.links.find(link);
    return result != nullptr && result->stalled;
  };
  const std::vector<LinkTrial> stalled = filtered(ring_of_links(rail.members), has_stalled);
  if (stalled.size() != 1) return {};
  const LinkTrial& link = stalled[0];
  const Endpoint* third = first(rail.members, [&](const Endpoint& member) {
    return member.port.node != link.from.port.node && member.port.node != link.to.port.node;
  });
  if (third == nullptr) return {};
  return {{.from = link.from, .to = *third}, {.from = *third, .to = link.to}};
}

std::vector<LinkTrial> follow_ups(const Snapshot& snapshot, const Fabric& fabric) {
  std::vector<LinkTrial> wanted;
  for (const Segment& segment : fabric.cabling.segments)
    append(wanted, timed(bare_wire_links(snapshot, fabric, segment), kStreamSeconds));
  for (const Doubt& doubt : find_doubts(snapshot, fabric)) {
    const auto link = link_trial_for(fabric, doubt);
    if (link && !any(wanted, [&](const LinkTrial& each) { return each.from == link->from; }))
      wanted.push_back(*link);
  }
  for (const LinkTrial& link : snapshot.links) {
    if (!snapshot.is_live(link.from.port.node) || !snapshot.is_live(link.to.port.node)) continue;
    append(wanted, with_smaller_packets(snapshot, link));
    // The answer was lost, and the stream the other way says by whom.
    if (link.failed_connect && link.failed_connect->request_arrived && matters_to_jobs(fabric, link)) {
      const auto is_reverse = [&](const LinkTrial& each) {
        return each.from == link.to && each.to == link.from;
      };
      if (!any(wanted, is_reverse)) wanted.push_back({.from = link.to, .to = link.from});
    }
  }
  if (any(snapshot.links, [](const LinkTrial& link) { return link.stalled; })) {
    for (const Rail& rail : fabric.rails) append(wanted, with_a_third_node(fabric, rail));
  }
  for (const Suspect& suspect : find_suspects(snapshot, fabric)) {
    for (size_t end = 0; end < suspect.retrials.size(); ++end) {
      if (const LinkTrial* again = suspect.next_retrial(fabric, end)) wanted.push_back(*again);
    }
    if (suspect.control) wanted.push_back(*suspect.control);
  }
  return wanted;
}

}  // namespace

Batches<LinkTrial> next_rail_links(const Snapshot& snapshot, const Fabric& fabric, Depth depth) {
  Batches<LinkTrial> batches;
  if (depth != Depth::plan) {
    batches = all_batches(fabric.links, timed(rail_links(fabric, Network::fabric), kStreamSeconds));
  } else if (auto links = launch_links(snapshot, fabric); !links.empty()) {
    batches.push_back(std::move(links));
  }
  if (batches.empty()) batches = all_batches(fabric.links, gauges(snapshot, fabric));
  const bool is_fit_for_all =
      fabric.serves_all_libraries() && !fabric.common[0].needs_source && fabric.common[0].shadowed.empty();
  if (batches.empty() && !is_fit_for_all)
    batches = all_batches(fabric.links, rail_links(fabric, Network::management));
  return batches;
}

std::vector<LinkTrial> next_follow_ups(const Snapshot& snapshot, const Fabric& fabric, Depth depth) {
  std::vector<LinkTrial> wanted = streams_for_unconnected(fabric);
  if (depth != Depth::plan) append(wanted, follow_ups(snapshot, fabric));
  // Libraries take the management network unless they are told otherwise, so a check opens it too.
  if (depth == Depth::proof) append(wanted, rail_links(fabric, Network::management));
  if (auto batch = next_batch(fabric.links, wanted); !batch.empty() || !snapshot.request.all_pairs)
    return batch;
  wanted = all_pair_streams(fabric);
  append(wanted, slow_pairs_again(fabric));
  return next_batch(fabric.links, wanted);
}

Batches<RdmaTrial> next_rdma_links(const Snapshot& snapshot, const Fabric& fabric, Depth depth) {
  std::vector<RdmaTrial> wanted;
  for (const RdmaRail& rail : fabric.rdma.rails) {
    if (rail.state != RailState::working)
      append(wanted, timed(ring_of_writes(snapshot, rail), depth != Depth::plan ? kWriteSeconds : 0));
  }
  Batches<RdmaTrial> rings = all_batches(fabric.rdma, std::move(wanted));
  if (!rings.empty()) return rings;
  std::vector<RdmaTrial> again;
  if (const auto across = write_across_rails(snapshot, fabric.rdma)) again.push_back(*across);
  if (depth == Depth::plan) return all_batches(fabric.rdma, std::move(again));
  for (const SwapTrial& swap : swap_trials(fabric.rdma)) again.push_back(swap.crossed);
  for (const RdmaRail& rail : fabric.rdma.rails) {
    append(again, with_one_gid_index(snapshot, rail));
    for (const RdmaTrial* result : fabric.rdma.results_of(rail)) {
      if (const auto smaller = with_small_packets(*result)) again.push_back(*smaller);
      if (const auto longer = timed_again(snapshot, *result)) again.push_back(*longer);
    }
  }
  return all_batches(fabric.rdma, std::move(again));
}

std::vector<LinkTrial> bare_wire_links(const Snapshot& snapshot, const Fabric& fabric,
                                       const Segment& segment) {
  if (segment.role != Network::fabric) return {};
  const bool crossed = any(segment.ports, [&](const Port& port) {
    return any(fabric.rails, [&](const Rail& rail) {
      return !rail.routed && rail.has_port(port) && rail.state != RailState::strays;
    });
  });
  if (crossed) return {};
  std::vector<Endpoint> members;
  for (const Port& port : segment.ports) {
    const auto address = snapshot.interface(port).ipv6_link_local();
    if (address && (members.empty() || members.back().port.node != port.node))
      members.push_back({port, *address});
  }
  return ring_of_links(members);
}

}  // namespace allclear
