#include "topology/slow_links.h"

#include <set>

#include "base/lists.h"

namespace allclear {
namespace {

constexpr double kRetrialSeconds = 0.5;
constexpr std::array kRetrials = {LinkPurpose::retrial, LinkPurpose::second_retrial};

// Streams are compared if their ports claim the same speed. Without such a claim, a switch's rail is compared
// only with itself, as it may be another kind of network.
using StreamKind = std::pair<int, const Rail*>;

StreamKind kind_of(const Snapshot& snapshot, const Rail& rail, const LinkTrial& link) {
  const auto claim = [&](const Port& port) {
    return hardware_rate_mbps(snapshot.facts(port.node), snapshot.interface(port)).value_or(0);
  };
  const int claimed = std::min(claim(link.from.port), claim(link.to.port));
  return {claimed, claimed == 0 && rail.members.size() > 2 ? &rail : nullptr};
}

LinkTrial retrial(const Endpoint& from, const Endpoint& to, LinkPurpose purpose) {
  return stream_between(from, to, kRetrialSeconds, purpose);
}

// The ends of good streams, handed out in turn so that the retrials can run at once.
class Partners {
 public:
  void add(const Endpoint& end) { good_.push_back(end); }

  Endpoint next(const Endpoint& own, const Endpoint& suspected) {
    for (size_t tries = 0; tries < good_.size(); ++tries) {
      const Endpoint& each = good_[turn_++ % good_.size()];
      if (each != own && each != suspected) return each;
    }
    return suspected;
  }

 private:
  std::vector<Endpoint> good_;
  size_t turn_ = 0;
};

void add_retrials(const Rail& rail, std::vector<Suspect>& suspects) {
  if (suspects.empty()) return;
  std::set<const LinkTrial*> slow;
  for (const Suspect& suspect : suspects) slow.insert(suspect.link);
  Partners senders;
  Partners receivers;
  for (const LinkTrial* link : rail.streams) {
    if (slow.contains(link)) continue;
    senders.add(link->from);
    receivers.add(link->to);
  }
  for (const LinkPurpose attempt : kRetrials) {
    for (Suspect& suspect : suspects) {
      const LinkTrial& link = *suspect.link;
      suspect.retrials[0].push_back(retrial(link.from, receivers.next(link.from, link.to), attempt));
      suspect.retrials[1].push_back(retrial(senders.next(link.to, link.from), link.to, attempt));
    }
  }
}

std::optional<LinkTrial> control_for(const std::vector<const LinkTrial*>& streams) {
  const double usual = usual_rate_of(streams);
  const auto fast =
      filtered(streams, [&](const LinkTrial* link) { return link->bits_per_second() >= usual; });
  if (fast.size() != 1) return std::nullopt;
  return retrial(fast[0]->from, fast[0]->to, kRetrials[0]);
}

// A suspect without a link yet: what those among these streams are held against.
Suspect yardstick_for(const Fabric& fabric, const std::vector<const LinkTrial*>& streams) {
  Suspect yardstick{.usual_rate = usual_rate_of(streams), .control = control_for(streams)};
  const LinkTrial* again = yardstick.control ? fabric.links.find(*yardstick.control) : nullptr;
  if (again != nullptr && again->passed())
    yardstick.usual_rate = std::min(yardstick.usual_rate, again->bits_per_second());
  return yardstick;
}

}  // namespace

double usual_rate_of(const std::vector<const LinkTrial*>& streams) {
  auto rates = mapped(streams, [](const LinkTrial* link) { return link->bits_per_second(); });
  std::sort(rates.rbegin(), rates.rend());
  return rates.empty() ? 0 : rates[(rates.size() - 1) / 4];
}

bool Suspect::is_slow(const LinkTrial& trial) const {
  return trial.passed() && !limited_by_processor(trial) && trial.bits_per_second() < kSlowShare * usual_rate;
}

const LinkTrial* Suspect::next_retrial(const Fabric& fabric, size_t end) const {
  for (const LinkTrial& wanted : retrials[end]) {
    const LinkTrial* result = fabric.links.find(wanted);
    if (result == nullptr) return &wanted;
    if (!is_slow(*result)) break;
  }
  return nullptr;
}

const LinkTrial* Suspect::proof_against(const Fabric& fabric, size_t end) const {
  const auto stayed_slow = [&](size_t which) {
    const LinkTrial* last = fabric.links.find(retrials[which].back());
    return last != nullptr && is_slow(*last) ? last : nullptr;
  };
  const auto had_other_partner = [&](size_t which) {
    return retrials[which].back().from != link->from || retrials[which].back().to != link->to;
  };
  const bool explained = !had_other_partner(end) && had_other_partner(1 - end) && stayed_slow(1 - end);
  return explained ? nullptr : stayed_slow(end);
}

std::vector<Suspect> find_suspects(const Snapshot& snapshot, const Fabric& fabric) {
  // Where the ports of one subnet answer for each other, nobody knows which of them a stream came in by.
  const auto has_straying_sibling = [&](const Rail& rail) {
    return any(fabric.rails, [&](const Rail& other) {
      return other.state == RailState::strays && fabric.cabling.segment_of(other.members[0].port) ==
                                                     fabric.cabling.segment_of(rail.members[0].port);
    });
  };
  const auto is_judged = [&](const Rail& rail) {
    return rail.network == Network::fabric && rail.state == RailState::working && !has_straying_sibling(rail);
  };
  std::map<StreamKind, std::vector<const LinkTrial*>> kinds;
  for (const Rail& rail : fabric.rails) {
    if (!is_judged(rail)) continue;
    for (const LinkTrial* link : rail.streams) kinds[kind_of(snapshot, rail, *link)].push_back(link);
  }
  std::map<StreamKind, Suspect> yardsticks;
  for (const auto& [kind, streams] : kinds) yardsticks[kind] = yardstick_for(fabric, streams);

  std::vector<Suspect> suspects;
  for (const Rail& rail : fabric.rails) {
    if (!is_judged(rail)) continue;
    std::vector<Suspect> own;
    for (const LinkTrial* link : rail.streams) {
      const Suspect& yardstick = yardsticks[kind_of(snapshot, rail, *link)];
      if (link->stream_seconds == 0 || !yardstick.is_slow(*link)) continue;
      own.push_back(yardstick);
      own.back().link = link;
    }
    add_retrials(rail, own);
    append(suspects, own);
  }
  return suspects;
}

}  // namespace allclear
