#include "explain/waits.h"

#include <map>
#include <set>

#include "base/lists.h"
#include "base/text.h"

namespace allclear::explain {
namespace {

using States = std::vector<const RankState*>;

States states_with(const Group& group, Activity activity) {
  States found;
  for (const RankState& state : group.states) {
    if (state.activity == activity) found.push_back(&state);
  }
  return found;
}

Holdup holdup_of(HoldupKind kind, const States& culprits, const States& victims) {
  return {.kind = kind,
          .culprits = mapped(culprits, [](const RankState* state) { return state->rank; }),
          .culprit = culprits.empty() ? nullptr : culprits[0],
          .victim = victims[0],
          .victims = victims.size()};
}

// The first collective at which the ranks differ. The smallest party is blamed, and in a tie all are.
std::optional<Holdup> different_calls(const Group& group) {
  struct Party {
    const Call* call = nullptr;
    States states;
  };
  std::map<int64_t, std::map<std::string, Party>> calls;
  for (const RankState& state : group.states) {
    for (const Call& call : state.calls) {
      Party& party = calls[call.sequence][call.operation + " " + call.size];
      if (party.call == nullptr) party.call = &call;
      party.states.push_back(&state);
    }
  }
  for (const auto& [sequence, kinds] : calls) {
    if (kinds.size() < 2) continue;
    auto parties = mapped(kinds, [](const auto& kind) { return kind.second; });
    std::ranges::stable_sort(parties, {}, [](const Party& party) { return party.states.size(); });
    States culprits = parties[0].states;
    if (culprits.size() == parties.back().states.size()) append(culprits, parties.back().states);
    Holdup holdup = holdup_of(HoldupKind::different_call, culprits, parties.back().states);
    holdup.odd_call = parties[0].call;
    holdup.usual_call = parties.back().call;
    return holdup;
  }
  return std::nullopt;
}

// Where only counts are known, the minority is the odd one.
std::optional<Holdup> different_counts(const Group& group) {
  std::map<int64_t, States> at;
  for (const RankState& state : group.states) {
    if (state.entered) at[*state.entered].push_back(&state);
  }
  if (at.size() < 2) return std::nullopt;
  const States& last = at.begin()->second;
  const States& foremost = at.rbegin()->second;
  if (2 * last.size() <= group.states.size()) return holdup_of(HoldupKind::stuck, last, foremost);
  return holdup_of(HoldupKind::ahead, foremost, last);
}

std::optional<Holdup> silent_members(const Group& group, const States& waiting) {
  std::set<int64_t> heard;
  for (const RankState& state : group.states) heard.insert(state.rank);
  Holdup holdup = holdup_of(HoldupKind::silent, {}, waiting);
  holdup.culprits = filtered(group.members, [&](int64_t rank) { return !heard.contains(rank); });
  if (holdup.culprits.empty()) return std::nullopt;
  return holdup;
}

std::optional<Holdup> holdup_in(const Group& group, const std::set<int64_t>& waiting_anywhere) {
  if (auto holdup = different_calls(group)) return holdup;
  const States waiting = states_with(group, Activity::waiting);
  if (waiting.empty()) return different_counts(group);

  std::map<int64_t, States> at;
  for (const RankState* state : waiting) at[state->awaited.value_or(0)].push_back(state);
  const int64_t awaited = at.rbegin()->first;
  const States absent = filtered(states_with(group, Activity::elsewhere), [&](const RankState* state) {
    return !state->entered || *state->entered < awaited;
  });
  // A rank that waits in another group is a victim there, and that group tells more.
  const States stuck =
      filtered(absent, [&](const RankState* state) { return !waiting_anywhere.contains(state->rank); });
  if (!stuck.empty()) return holdup_of(HoldupKind::stuck, stuck, waiting);
  if (auto holdup = silent_members(group, waiting)) return holdup;
  if (!absent.empty()) return holdup_of(HoldupKind::out_of_step, absent, waiting);
  if (at.size() > 1 && 2 * at.begin()->second.size() <= waiting.size())
    return holdup_of(HoldupKind::out_of_step, at.begin()->second, at.rbegin()->second);
  return holdup_of(HoldupKind::all_alike, {}, waiting);
}

}  // namespace

bool is_library_file(std::string_view path) {
  return path.starts_with('<') || contains(path, "-packages/") || contains(path, "/lib/python") ||
         contains(path, "/lib64/python") || path.starts_with("torch/") || path.starts_with("python/ray/");
}

std::optional<Holdup> find_holdup(const std::vector<Group>& groups) {
  std::set<int64_t> waiting_anywhere;
  for (const Group& group : groups) {
    for (const RankState* state : states_with(group, Activity::waiting)) waiting_anywhere.insert(state->rank);
  }
  std::optional<Holdup> best;
  for (const Group& group : groups) {
    std::optional<Holdup> holdup = holdup_in(group, waiting_anywhere);
    // Counts that differ in a group where nobody waits explain no wait in another.
    const bool idle = states_with(group, Activity::waiting).empty() && !waiting_anywhere.empty();
    if (!holdup || (idle && holdup->kind != HoldupKind::different_call)) continue;
    holdup->group = &group;
    if (!best || holdup->kind < best->kind) best = std::move(holdup);
  }
  return best;
}

}  // namespace allclear::explain
