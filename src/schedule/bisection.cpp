#include "schedule/bisection.h"

#include <numeric>

#include "base/lists.h"
#include "libraries/ceiling.h"
#include "libraries/engines.h"
#include "libraries/nodes_alone.h"
#include "topology/gpu_links.h"
#include "topology/slow_links.h"

namespace allclear {
namespace {

// Of the best like part. Halves of unequal size differ by up to a quarter anyway.
constexpr double kSlowPartShare = 0.6;
// One pause of a node makes any figure look bad.
constexpr size_t kAttemptsAtSlowPart = 2;
// For a part that may hang too.
constexpr double kPartSeconds = 45;

using Items = std::vector<size_t>;  // Nodes, or GPUs.

struct Part {
  NodeIds nodes;
  Items gpus;  // The same on each node. Empty for all.
};

// Each of these explains a slow collective, and has a rule of its own.
bool has_plain_reason_to_be_slow(const Snapshot& snapshot, const Fabric& fabric,
                                 const CollectiveTrial& whole) {
  const auto takes_a_detour = [&](const RankResult& rank) {
    const Facts& facts = snapshot.facts(rank.node);
    if (has(rank.paths, "NET/Socket") && !facts.rdma.empty()) return true;
    return is_gpu_server(facts) && (rank.gpudirect == false || has(rank.paths, "SHM"));
  };
  const auto lacks_links = [&](NodeId node) { return !gpus_lacking_links(snapshot.facts(node)).empty(); };
  const auto is_unsound = [](const RdmaRail& rail) {
    const auto has_other_rate = [&](const RdmaMember& member) {
      return member.port->rate_gbps != rail.members[0].port->rate_gbps;
    };
    return rail.state == RailState::failing || any(rail.members, has_other_rate);
  };
  const auto stayed_slow = [&](const RdmaTrial& write) {
    return write.attempt > 0 && timed_again(snapshot, write);
  };
  return any(whole.ranks, takes_a_detour) || any(fabric.nodes, lacks_links) ||
         any(fabric.rdma.rails, is_unsound) || any(snapshot.rdma_links, stayed_slow) ||
         has_slow_link(snapshot, fabric);
}

// An error that the library put into words needs no search, and neither does what a retry has cured.
bool is_unexplained_failure(const Snapshot& snapshot, const Fabric& fabric, const CollectiveTrial& whole) {
  if (whole.wrong() == 0 && whole.failure != CollectiveFailure::timed_out) return false;
  const CollectiveTrial* cured = find_variant(snapshot, fabric, whole.engine);
  const auto fallbacks = fallbacks_of(snapshot, fabric, whole.engine);
  const auto is_faulty = [](const DeviceTrial& trial) {
    return !trial.error.empty() || !trial.peer_faults.empty();
  };
  return (cured == nullptr || !cured->passed()) && (fallbacks.empty() || !fallbacks.back()->passed()) &&
         !any(snapshot.device_trials, is_faulty);
}

class Bisector {
 public:
  Bisector(const Snapshot& snapshot, const Fabric& fabric, const CollectiveTrial& whole)
      : snapshot_(snapshot), fabric_(fabric), whole_(whole) {}

  void search_within(NodeId node) {
    result.nodes = {node};
    result.is_within_node = true;
    search_gpus({node}, 2);
  }

  void search_between_nodes() {
    result.nodes = narrow(fabric_.nodes, 2, [](const Items& nodes) { return Part{nodes}; });
    if (result.next || result.nodes.size() > 2) return;
    NodeIds pair = result.nodes;
    if (pair.size() == 1) pair.push_back(*first(fabric_.nodes, [&](NodeId node) { return node != pair[0]; }));
    search_gpus(pair, 1);
  }

  Bisection result;

 private:
  void search_gpus(const NodeIds& nodes, size_t smallest) {
    size_t count = SIZE_MAX;
    for (const NodeId node : nodes) count = std::min(count, snapshot_.facts(node).gpus.devices.size());
    Items gpus(count);
    std::iota(gpus.begin(), gpus.end(), 0);
    const Items left = narrow(gpus, smallest, [&](const Items& some) { return Part{nodes, some}; });
    if (left.size() < count) result.gpus = left;
  }

  // The suspects that are left. A part needs at least `smallest` items, which is 1 or 2.
  template <typename PartOf>
  Items narrow(Items suspects, size_t smallest, PartOf part_of) {
    Items sound;
    while (suspects.size() >= 2 * smallest) {
      const auto middle = suspects.begin() + static_cast<ptrdiff_t>(suspects.size() / 2);
      const std::vector<Items> halves = {{suspects.begin(), middle}, {middle, suspects.end()}};
      const Items bad = bad_parts(mapped(halves, part_of));
      if (bad.size() != 1) return suspects;
      suspects = halves[bad[0]];
      sound = halves[1 - bad[0]];
    }
    if (suspects.size() < 2) return suspects;
    if (!sound.empty()) {
      const Items bad = bad_parts(mapped(suspects, [&](size_t item) { return part_of({item, sound[0]}); }));
      return bad.empty() ? suspects : mapped(bad, [&](size_t place) { return suspects[place]; });
    }
    if (suspects.size() == 2) return suspects;
    // Of three, the culprit is the one that the only sound pair lacks.
    const auto all_but = [&](size_t item) {
      return part_of(filtered(suspects, [&](size_t each) { return each != item; }));
    };
    const Items bad = bad_parts(mapped(suspects, all_but));
    if (bad.size() != 2) return suspects;
    return {suspects[*first(kThreePlaces, [&](size_t place) { return !has(bad, place); })]};
  }

  // Their places. None if a trial is still to run, or if all are bad.
  Items bad_parts(const std::vector<Part>& parts) {
    std::vector<const CollectiveTrial*> trials;
    for (const Part& part : parts) {
      trials.push_back(best_attempt(part, 1));
      if (trials.back() == nullptr) return {};
    }
    const CollectiveTrial* best =
        *std::max_element(trials.begin(), trials.end(),
                          [&](const auto* a, const auto* b) { return speed_of(*a) < speed_of(*b); });
    if (!best->passed()) return {};
    Items bad;
    for (size_t place = 0; place < parts.size(); ++place) {
      const bool is_slow = whole_.passed() && speed_of(*trials[place]) < kSlowPartShare * speed_of(*best);
      if (trials[place]->passed() && !is_slow) continue;
      if (trials[place]->passed() && best_attempt(parts[place], kAttemptsAtSlowPart) == nullptr) return {};
      bad.push_back(place);
    }
    if (bad.empty()) return bad;
    result.with_them = trials[bad[0]];
    result.without_them = best;
    return bad;
  }

  [[nodiscard]] double speed_of(const CollectiveTrial& trial) const {
    return trial.passed() ? measure(snapshot_, fabric_, trial).bus_bandwidth() : 0;
  }

  // A failure, or else the fastest. With fewer than `attempts` so far, it asks for one more and gives null.
  const CollectiveTrial* best_attempt(const Part& part, size_t attempts) {
    const CollectiveTrial wanted = trial_of(part);
    const auto places = [](const CollectiveTrial& trial) {
      return mapped(trial.participants,
                    [](const Participant& each) { return std::pair(each.node, each.gpus); });
    };
    const CollectiveTrial* best = nullptr;
    size_t count = 0;
    for (const CollectiveTrial& trial : snapshot_.collectives) {
      if (trial.extent != Extent::part || places(trial) != places(wanted)) continue;
      if (!trial.passed()) return &trial;
      if (best == nullptr || speed_of(trial) > speed_of(*best)) best = &trial;
      ++count;
    }
    if (count >= attempts) return best;
    result.next = wanted;
    return nullptr;
  }

  [[nodiscard]] CollectiveTrial trial_of(const Part& part) const {
    CollectiveTrial trial{.engine = whole_.engine, .bytes = whole_.bytes, .extent = Extent::part};
    trial.limit_seconds = kPartSeconds + static_cast<double>(part.nodes.size());
    trial.participants =
        filtered(whole_.participants, [&](const Participant& each) { return has(part.nodes, each.node); });
    if (part.gpus.empty()) return trial;
    for (Participant& participant : trial.participants) {
      participant.gpus = part.gpus;
      participant.ranks = static_cast<int>(part.gpus.size());
    }
    return trial;
  }

  static constexpr std::array<size_t, 3> kThreePlaces = {0, 1, 2};
  const Snapshot& snapshot_;
  const Fabric& fabric_;
  const CollectiveTrial& whole_;
};

// The links within a server are always timed. Other nodes run alone only in search of a fault.
std::optional<CollectiveTrial> next_of_each_node(const Snapshot& snapshot, const Fabric& fabric,
                                                 const CollectiveTrial& whole, bool is_searching) {
  const auto is_worth_it = [&](NodeId node) {
    const Facts& facts = snapshot.facts(node);
    return is_searching ? facts.gpus.devices.size() > 1 : whole.passed() && is_gpu_server(facts);
  };
  if (fabric.nodes.size() < 2 || !any(fabric.nodes, is_worth_it)) return std::nullopt;
  const auto earlier = trials_of_each_node(snapshot, fabric);
  const bool one_is_slow =
      any(nodes_alone(snapshot, fabric), [](const NodeAlone& each) { return each.is_slow; });
  if (earlier.size() >= (one_is_slow ? kAttemptsAtSlowPart : 1)) return std::nullopt;
  return CollectiveTrial{.engine = whole.engine,
                         .bytes = whole.bytes,
                         .limit_seconds = whole.limit_seconds,
                         .participants = whole.participants,
                         .extent = Extent::each_node};
}

}  // namespace

Bisection bisect(const Snapshot& snapshot, const Fabric& fabric) {
  const CollectiveTrial* whole = find_collective(snapshot, fabric, Engine::nccl, true);
  if (whole == nullptr || whole->swept || deciding_engine(snapshot, fabric) != Engine::nccl) return {};
  const bool is_explained = whole->passed() && has_plain_reason_to_be_slow(snapshot, fabric, *whole);
  bool is_bad = !whole->passed() && is_unexplained_failure(snapshot, fabric, *whole);
  if (whole->passed() && !is_explained) {
    const Measurement measured = measure(snapshot, fabric, *whole);
    is_bad = find_ceiling(snapshot, fabric, measured).is_missed_by(measured);
  }
  if (auto trial = next_of_each_node(snapshot, fabric, *whole, is_bad)) return {.next = std::move(trial)};
  if (is_explained) return {};

  Bisector bisector(snapshot, fabric, *whole);
  const auto faulty =
      filtered(nodes_alone(snapshot, fabric), [](const NodeAlone& each) { return each.is_faulty(); });
  if (!faulty.empty()) {
    bisector.search_within(faulty[0].node);
  } else if (is_bad && fabric.nodes.size() == 1) {
    bisector.search_within(fabric.nodes[0]);
  } else if (is_bad) {
    bisector.search_between_nodes();
  }
  return bisector.result;
}

bool has_slow_link(const Snapshot& snapshot, const Fabric& fabric) {
  return any(find_suspects(snapshot, fabric), [&](const Suspect& suspect) {
    return suspect.proof_against(fabric, 0) != nullptr || suspect.proof_against(fabric, 1) != nullptr;
  });
}

}  // namespace allclear
