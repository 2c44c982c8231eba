#include "topology/roles.h"

#include <fnmatch.h>

#include <numeric>

#include "base/lists.h"

namespace allclear {
namespace {

// A link at half speed is a sick member of the fabric. One at a quarter is another network.
constexpr int kOtherNetworkFactor = 4;
// A network that carries the logins and is slower than this was not built for jobs, however sick the fabric.
constexpr double kMinJobRate = 900e6;

// A rail, or a segment that has none yet, with what speaks for its being the fabric.
struct Candidate {
  Rail* rail = nullptr;
  Segment* segment = nullptr;
  int speed_mbps = 0;  // Of its fastest real port; 0 if unknown.
  bool rdma = false;
  bool wireless = true;
  bool default_route = false;
  bool own_name = false;
  bool login = false;
  bool wanted = false;
  bool refused = false;
  Aside aside = Aside::no;

  [[nodiscard]] std::vector<Port> ports() const { return rail != nullptr ? rail->ports() : segment->ports; }
};

bool has_address_in(const Interface& port, const std::vector<IpAddress>& addresses) {
  return any(port.addresses, [&](const Cidr& address) { return has(addresses, address.ip); });
}

Candidate candidate_of(const Snapshot& snapshot, const std::vector<Port>& ports) {
  Candidate candidate;
  for (const Port& port : ports) {
    const Facts& facts = snapshot.facts(port.node);
    const Interface& interface = snapshot.interface(port);
    const NameLookup* own = facts.lookup(facts.identity.host_name);
    candidate.speed_mbps = std::max(candidate.speed_mbps, hardware_rate_mbps(facts, interface).value_or(0));
    candidate.rdma |= facts.active_rdma_on(port.interface) != nullptr;
    candidate.wireless &= interface.medium == Medium::wireless;
    candidate.default_route |= holds_default_route(facts, port.interface);
    candidate.own_name |= own != nullptr && has_address_in(interface, own->addresses);
    candidate.login |=
        facts.identity.login_address && has_address_in(interface, {*facts.identity.login_address});
  }
  return candidate;
}

// Rails within one subnet are one network, whichever of their ports the logins take.
void share_uses_within_subnets(const Snapshot& snapshot, std::vector<Candidate>& candidates) {
  std::map<std::pair<const Segment*, Cidr>, std::vector<Candidate*>> subnets;
  for (Candidate& candidate : candidates) {
    if (candidate.rail != nullptr && candidate.segment != nullptr)
      subnets[{candidate.segment, subnet_of(snapshot, candidate.rail->members[0])}].push_back(&candidate);
  }
  for (const auto& entry : subnets) {
    for (bool Candidate::*use : {&Candidate::default_route, &Candidate::own_name, &Candidate::login}) {
      const bool used = any(entry.second, [&](const Candidate* each) { return each->*use; });
      for (Candidate* each : entry.second) each->*use = used;
    }
  }
}

std::vector<Candidate> list_candidates(const Snapshot& snapshot, Cabling& cabling, std::vector<Rail>& rails) {
  std::vector<Candidate> candidates;
  std::vector<bool> has_rail(cabling.segments.size());
  for (Rail& rail : rails) {
    Candidate& candidate = candidates.emplace_back(candidate_of(snapshot, rail.ports()));
    candidate.rail = &rail;
    for (const Endpoint& member : rail.members) {
      const auto place = cabling.places.find(member.port);
      if (place == cabling.places.end() || rail.last_resort) continue;
      has_rail[place->second] = true;
      if (rail.routed) continue;
      candidate.segment = &cabling.segments[place->second];
      break;
    }
  }
  for (size_t i = 0; i < cabling.segments.size(); ++i) {
    if (has_rail[i]) continue;
    candidates.push_back(candidate_of(snapshot, cabling.segments[i].ports));
    candidates.back().segment = &cabling.segments[i];
  }
  share_uses_within_subnets(snapshot, candidates);
  return candidates;
}

// A name may be the fabric's on one node and management's on another, so a whole match comes first.
void mark_named(const Snapshot& snapshot, const Strings& items, bool Candidate::*mark,
                std::vector<Candidate>& candidates) {
  if (items.empty()) return;
  const auto is_listed = [&](const Port& port) { return is_named_in(items, snapshot.interface(port)); };
  for (Candidate& each : candidates) each.*mark = all(each.ports(), is_listed);
  if (any(candidates, [&](const Candidate& each) { return each.*mark; })) return;
  for (Candidate& each : candidates) each.*mark = any(each.ports(), is_listed);
}

// Default routes lead anywhere, so silence along them only shows that the guess was wrong.
bool is_dead_guess(const Candidate& candidate) {
  const Rail* rail = candidate.rail;
  if (rail == nullptr || !rail->guessed || rail->streams.empty()) return false;
  return all(rail->streams, [](const LinkTrial* link) {
    return link->failed_connect && !link->failed_connect->login_answers &&
           !link->failed_connect->request_arrived;
  });
}

// Each sign in turn sets candidates aside as management, unless that would leave no fabric at all.
class RoleChoice {
 public:
  explicit RoleChoice(std::vector<Candidate>& candidates) : candidates_(candidates) {}

  void choose() {
    set_aside(Aside::by_user, [](const Candidate& c) { return c.refused; });
    if (any(remaining(), [](const Candidate* each) { return each->wanted; })) {
      set_aside(Aside::by_user, [](const Candidate& c) { return !c.wanted; });
      return;
    }
    set_aside(Aside::dead_guess, is_dead_guess);
    int fastest = 0;
    int fastest_rdma = -1;
    for (const Candidate* each : remaining()) {
      fastest = std::max(fastest, each->speed_mbps);
      if (each->rdma) fastest_rdma = std::max(fastest_rdma, each->speed_mbps);
    }
    set_aside(Aside::last_resort,
              [](const Candidate& c) { return c.rail != nullptr && c.rail->last_resort; });
    set_aside(Aside::wireless, [](const Candidate& c) { return c.wireless; });
    set_aside(Aside::claims_less, [&](const Candidate& c) {
      return c.speed_mbps > 0 && c.speed_mbps <= fastest / kOtherNetworkFactor;
    });
    set_aside(Aside::lacks_rdma, [&](const Candidate& c) { return !c.rdma && c.speed_mbps <= fastest_rdma; });
    if (const Candidate* best = fastest_measured())
      set_aside(Aside::measures_less, [&](const Candidate& c) { return measures_far_less(c, *best); });
    set_aside(Aside::default_route, [](const Candidate& c) { return c.default_route; });
    // People do log in over the fabric, so these weak signs count only where there was no other.
    if (!found_management())
      set_aside(Aside::own_name, [](const Candidate& c) { return c.own_name && !c.rdma; });
    if (!found_management()) set_aside(Aside::login, [](const Candidate& c) { return c.login && !c.rdma; });
  }

 private:
  [[nodiscard]] std::vector<Candidate*> remaining() const {
    std::vector<Candidate*> found;
    for (Candidate& each : candidates_) {
      if (each.aside == Aside::no) found.push_back(&each);
    }
    return found;
  }

  [[nodiscard]] bool found_management() const {
    return any(candidates_, [](const Candidate& each) { return each.aside > Aside::last_resort; });
  }

  template <typename Sign>
  void set_aside(Aside reason, Sign sign) {
    const std::vector<Candidate*> open = remaining();
    const auto marked = filtered(open, [&](const Candidate* each) { return sign(*each); });
    if (marked.size() == open.size()) return;
    for (Candidate* each : marked) each->aside = reason;
  }

  [[nodiscard]] const Candidate* fastest_measured() const {
    const Candidate* best = nullptr;
    double best_rate = 0;
    for (const Candidate* each : remaining()) {
      const LinkTrial* link = each->rail != nullptr ? fastest_stream(*each->rail) : nullptr;
      if (link == nullptr || link->bits_per_second() <= best_rate) continue;
      best = each;
      best_rate = link->bits_per_second();
    }
    return best;
  }

  // Even its best link is that slow, so no node is to blame. A single cable beside faster ones is a sick
  // link.
  static bool measures_far_less(const Candidate& candidate, const Candidate& best) {
    if (candidate.rail == nullptr || candidate.speed_mbps > 0 || candidate.rdma) return false;
    if (candidate.rail->members.size() < 3 && !best.default_route) return false;
    const LinkTrial* own = fastest_stream(*candidate.rail);
    const LinkTrial& theirs = *fastest_stream(*best.rail);
    if (own == nullptr || limited_by_processor(*own)) return false;
    if (!all(candidate.rail->streams, [](const LinkTrial* link) { return link->passed(); })) return false;
    if (!best.default_route) return own->bits_per_second() * kOtherNetworkFactor <= theirs.bits_per_second();
    // A stream that a CPU held back shows less than its network can carry.
    const int factor = limited_by_processor(theirs) ? 2 : kOtherNetworkFactor;
    return theirs.bits_per_second() >= std::max(kMinJobRate, own->bits_per_second() * factor);
  }

  std::vector<Candidate>& candidates_;
};

Network network_of(const Candidate& candidate) {
  return candidate.aside == Aside::no ? Network::fabric : Network::management;
}

void put_fabric_first(Cabling& cabling) {
  std::vector<size_t> order(cabling.segments.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.end(),
                        [&](size_t place) { return cabling.segments[place].role == Network::fabric; });
  std::vector<size_t> new_places(order.size());
  for (size_t i = 0; i < order.size(); ++i) new_places[order[i]] = i;
  cabling.segments = mapped(order, [&](size_t place) { return std::move(cabling.segments[place]); });
  for (auto& entry : cabling.places) entry.second = new_places[entry.second];
}

// A port follows its rails, and the fabric's win. One that has none follows its segment.
void assign_to_ports(const std::vector<Rail>& rails, Cabling& cabling) {
  for (const Network network : {Network::fabric, Network::management}) {
    for (const Rail& rail : rails) {
      if (rail.network != network || (rail.last_resort && network != Network::fabric)) continue;
      for (const Endpoint& member : rail.members) cabling.roles.emplace(member.port, network);
    }
  }
  for (Segment& segment : cabling.segments) {
    const auto is_fabric = [&](const Port& port) { return cabling.role_of(port) == Network::fabric; };
    if (segment.role != Network::fabric && any(segment.ports, is_fabric)) segment.role = Network::fabric;
    for (const Port& port : segment.ports) cabling.roles.emplace(port, segment.role);
  }
}

}  // namespace

void assign_roles(const Snapshot& snapshot, Cabling& cabling, std::vector<Rail>& rails) {
  std::vector<Candidate> candidates = list_candidates(snapshot, cabling, rails);
  mark_named(snapshot, snapshot.request.fabric.wanted, &Candidate::wanted, candidates);
  mark_named(snapshot, snapshot.request.fabric.refused, &Candidate::refused, candidates);
  RoleChoice(candidates).choose();
  for (Segment& segment : cabling.segments) segment.role = Network::management;
  for (const Candidate& candidate : candidates) {
    if (candidate.segment != nullptr && candidate.aside == Aside::no)
      candidate.segment->role = Network::fabric;
    if (candidate.rail == nullptr) continue;
    candidate.rail->aside = candidate.aside;
    candidate.rail->wanted_by_user = candidate.wanted;
    candidate.rail->refused_by_user = candidate.refused;
    candidate.rail->network = network_of(candidate);
  }
  assign_to_ports(rails, cabling);
  const bool dedicated =
      any(candidates, [](const Candidate& each) { return each.aside == Aside::no && !each.default_route; });
  // A port that hears nobody and is on no rail may still lead to a router, of either network.
  for (const Port& port : cabling.unheard) {
    const bool management = snapshot.interface(port).medium == Medium::wireless ||
                            is_refused(snapshot, port) ||
                            (dedicated && holds_default_route(snapshot.facts(port.node), port.interface));
    cabling.roles.emplace(port, management ? Network::management : Network::fabric);
  }
  put_fabric_first(cabling);
}

bool is_named_in(const Strings& items, const Interface& port) {
  return any(items, [&](const std::string& item) {
    const auto subnet = Cidr::parse(item);
    if (!subnet) return fnmatch(item.c_str(), port.name.c_str(), 0) == 0;
    return any(port.addresses, [&](const Cidr& own) { return subnet->covers(own.ip); });
  });
}

bool is_refused(const Snapshot& snapshot, const Port& port) {
  const FabricChoice& choice = snapshot.request.fabric;
  const Interface& interface = snapshot.interface(port);
  return is_named_in(choice.refused, interface) ||
         (!choice.wanted.empty() && !is_named_in(choice.wanted, interface));
}

bool needs_gauging(const Snapshot& snapshot, const Rail& rail) {
  return !any(rail.members, [&](const Endpoint& member) {
    const Facts& facts = snapshot.facts(member.port.node);
    return hardware_rate_mbps(facts, snapshot.interface(member.port)) ||
           facts.active_rdma_on(member.port.interface) != nullptr;
  });
}

const LinkTrial* fastest_stream(const Rail& rail) {
  const LinkTrial* fastest = nullptr;
  const auto consider = [&](const LinkTrial* link) {
    if (link == nullptr || !link->passed() || link->stream_seconds == 0) return;
    if (fastest == nullptr || link->bits_per_second() > fastest->bits_per_second()) fastest = link;
  };
  consider(rail.gauge);
  for (const LinkTrial* link : rail.streams) consider(link);
  return fastest;
}

}  // namespace allclear
