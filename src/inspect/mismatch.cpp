#include "explain/waits.h"
#include "inspect/blame.h"
#include "inspect/movement.h"
#include "inspect/phrases.h"

namespace allclear::inspect {
namespace {

// The sizes of the others may differ by rank.
std::string agreed_size(const RecordedCall& call) {
  const std::string operation = operation_of(call);
  const bool must_agree = operation == "all_reduce" || operation == "broadcast" || operation == "reduce";
  return must_agree ? counted(static_cast<size_t>(call.elements), "element") : "";
}

std::vector<explain::Group> recorded_groups(const Job& job) {
  std::map<std::string, std::map<size_t, explain::RankState>> states;
  for (size_t i = 0; i < job.ranks.size(); ++i) {
    const Rank& rank = job.ranks[i];
    if (!rank.look->recording) continue;
    for (const RecordedCall& call : rank.look->recording->calls) {
      if (call.point_to_point) continue;
      explain::RankState& state = states[communicator_of(call)][i];
      if (!call.finished && !state.awaited) state.awaited = call.sequence;
      state.rank = static_cast<int64_t>(i);
      state.activity = state.awaited ? explain::Activity::waiting : explain::Activity::elsewhere;
      state.entered = call.sequence;
      // Calls that were issued together share a number.
      if (state.calls.empty() || state.calls.back().sequence != call.sequence) {
        const std::string size = agreed_size(call);
        state.calls.push_back({call.sequence, operation_of(call),
                               size.empty() ? "" : fmt::format("{} of type {}", size, call.data_type)});
      }
    }
  }
  return mapped(states, [](const auto& group) {
    return explain::Group{.name = group.first,
                          .states = mapped(group.second, [](const auto& entry) { return entry.second; })};
  });
}

const RecordedCall* recorded(const Rank& rank, const explain::Group& group, const explain::Call& wanted) {
  const std::vector<RecordedCall>& calls = rank.look->recording->calls;
  const auto found = std::find_if(calls.rbegin(), calls.rend(), [&](const RecordedCall& call) {
    return communicator_of(call) == group.name && call.sequence == wanted.sequence &&
           operation_of(call) == wanted.operation && !call.point_to_point;
  });
  return found != calls.rend() ? &*found : nullptr;
}

// Whether the rank has made this call after that previous one before. The odd one out leaves its routine.
bool is_routine(const Rank& rank, const RecordedCall* call) {
  if (call == nullptr) return false;
  const RecordedCall* start = rank.look->recording->calls.data();
  const auto is_same = [](const RecordedCall& a, const RecordedCall& b) {
    return a.operation == b.operation && a.elements == b.elements && a.data_type == b.data_type &&
           a.python == b.python;
  };
  for (const RecordedCall* earlier = start + 1; earlier < call; ++earlier) {
    if (is_same(*earlier, *call) && is_same(earlier[-1], call[-1])) return true;
  }
  return false;
}

const CodeFrame* call_site(const Rank& rank, const RecordedCall& call, FrameRoles& roles) {
  const Frames own = own_frames(
      mapped(call.python, [&](size_t id) { return &rank.look->process.frames.at(id); }), *rank.look, roles);
  if (!own.empty()) return own[0];
  return rank.spots.empty() ? nullptr : rank.spot().location();
}

std::string threads_text(const Job& job) {
  const Ranks ranks = job.where([](const Rank& rank) { return rank.calling_threads > 1; });
  return ranks.empty()
             ? ""
             : fmt::format(
                   "In {}, several threads call collectives at once, so their order is left to chance.",
                   ranks_text(ranks));
}

std::optional<JobFinding> find_different_calls(const Job& job, FrameRoles& roles) {
  const std::vector<explain::Group> groups = recorded_groups(job);
  const auto holdup = explain::find_holdup(groups);
  if (!holdup || holdup->kind != explain::HoldupKind::different_call) return std::nullopt;
  const auto rank_at = [&](int64_t index) { return &job.ranks.at(static_cast<size_t>(index)); };
  struct Side {
    const Rank* rank;
    const RecordedCall* call;
  };
  const auto side_of = [&](const explain::RankState& state, const explain::Call& call) {
    return Side{rank_at(state.rank), recorded(*rank_at(state.rank), *holdup->group, call)};
  };
  Side odd = side_of(*holdup->culprit, *holdup->odd_call);
  Side usual = side_of(*holdup->victim, *holdup->usual_call);
  if (odd.call == nullptr || usual.call == nullptr) return std::nullopt;
  Ranks culprits = mapped(holdup->culprits, rank_at);
  const bool is_tie = has(culprits, usual.rank);
  if (is_tie && is_routine(*odd.rank, odd.call) != is_routine(*usual.rank, usual.call)) {
    // The second half of the culprits is the other party.
    const auto half = culprits.begin() + std::ssize(culprits) / 2;
    const bool is_first_routine = is_routine(*odd.rank, odd.call);
    culprits = is_first_routine ? Ranks(half, culprits.end()) : Ranks(culprits.begin(), half);
    if (is_first_routine) std::swap(odd, usual);
  }
  const auto call_text = [&](const Side& side) {
    const std::string size = agreed_size(*side.call);
    const bool differs_in_type = &side == &odd && odd.call->data_type != usual.call->data_type &&
                                 odd.call->operation == usual.call->operation;
    return fmt::format("{}{}{}{}", operation_of(*side.call), size.empty() ? "" : " of " + size,
                       differs_in_type ? " of another type" : "",
                       at_text(call_site(*side.rank, *side.call, roles), *side.rank));
  };
  return blame(
      culprits, call_site(*odd.rank, *odd.call, roles),
      {.cause = "collective-mismatch",
       .severity = Severity::error,
       .confidence = Confidence::observed,
       .summary = fmt::format("{} called {} as collective {}, where rank {} called {}.",
                              subject_text(has(culprits, usual.rank) ? Ranks{odd.rank} : culprits),
                              call_text(odd), odd.call->sequence, usual.rank->number, call_text(usual)),
       .evidence = {threads_text(job)},
       .advice = "live"});
}

// Ranks that have come to their wait by the same lines, the smallest party first. What they wait in may
// differ all the same: mpi4py makes one call of several.
std::vector<Ranks> parties_of(const Ranks& waiters) {
  std::map<std::string, Ranks> parties;
  for (const Rank* rank : waiters) {
    const Spot& spot = rank->spot();
    const RecordedCall* call = rank->unfinished_call();
    const bool has_line = spot.location() != nullptr && spot.location()->line > 0;
    std::string way = call != nullptr ? communicator_of(*call) : "";
    if (call != nullptr || !has_line) way += wait_text(*rank);
    for (const CodeFrame* frame : spot.own) way += fmt::format(" {}:{}", frame->function, frame->line);
    parties[way].push_back(rank);
  }
  std::vector<Ranks> sorted = mapped(parties, [](const auto& entry) { return entry.second; });
  // Between equals: one that has left its routine, or its loop, and otherwise one that waits for a single
  // peer.
  const auto order = [](const Ranks& party) {
    const Rank& rank = *party[0];
    const bool is_past_the_work =
        rank.spot().wait == FrameRole::finishing || contains(lower(rank.spot().operation), "barrier");
    const bool is_at_routine = rank.unfinished_call() != nullptr && is_routine(rank, rank.unfinished_call());
    return std::tuple(party.size(), is_at_routine, rank.spot().wait != FrameRole::receive, !is_past_the_work);
  };
  std::ranges::stable_sort(sorted, {}, order);
  return sorted;
}

JobFinding blame_circle(const Ranks& culprits, const Ranks& others) {
  const Rank& one = *culprits[0];
  const bool send = one.spot().wait == FrameRole::send;
  const char* reason = "No rank is sending.";
  if (send) {
    const bool some_receive =
        any(others, [](const Rank* rank) { return rank->spot().wait == FrameRole::receive; });
    reason = some_receive ? "No receive that is waiting matches it."
                          : "A blocking send ends only when its peer receives, and no rank does.";
  }
  return blame(culprits, one.spot().location(),
               {.cause = "collective-mismatch",
                .severity = Severity::error,
                .confidence = Confidence::likely,
                .summary = fmt::format("{} {} in {}{}. {}", subject_text(culprits),
                                       verb_for(culprits, "waits", "wait"), wait_text(one),
                                       at_text(one.spot().location(), one), reason),
                .evidence = {others.empty() ? "" : waiters_text(others)},
                .advice = send ? "sends" : "live"});
}

}  // namespace

std::optional<JobFinding> find_mismatch(const Job& job, FrameRoles& roles) {
  if (auto found = find_different_calls(job, roles)) return found;
  const Ranks waiters = job.with(Conduct::waits);
  // What follows rests on what no rank does, so all must have been seen.
  if (!job.missing.empty() || waiters.size() < job.ranks.size() || !would_show_movement(job) ||
      any(waiters, [](const Rank* rank) { return rank->spot().frames.empty(); }))
    return std::nullopt;
  const auto sends = [](const Rank* rank) { return rank->spot().wait == FrameRole::send; };
  if (any(waiters, sends))
    return blame_circle(filtered(waiters, sends), filtered(waiters, std::not_fn(sends)));
  if (all(waiters, [](const Rank* rank) { return rank->spot().wait == FrameRole::receive; }))
    return blame_circle(waiters, {});

  const std::vector<Ranks> parties = parties_of(waiters);
  if (parties.size() < 2) return std::nullopt;
  const Rank& odd = *parties[0][0];
  const Rank& usual = *parties.back()[0];
  // The same recorded call may well be waited for at different lines. And where a GPU's work stalls, some
  // ranks may have got a step further.
  const RecordedCall* odd_call = odd.unfinished_call();
  const RecordedCall* usual_call = usual.unfinished_call();
  if (odd_call != nullptr && usual_call != nullptr &&
      communicator_of(*odd_call) == communicator_of(*usual_call))
    return std::nullopt;
  const bool is_same_operation = wait_text(odd) == wait_text(usual);
  return blame(parties[0], odd.spot().location(),
               {.cause = "collective-mismatch",
                .severity = Severity::error,
                .confidence =
                    is_same_operation || odd.look->libraries.rdma ? Confidence::possible : Confidence::likely,
                .summary = fmt::format("{} {} in {}{}, which the others haven't called.",
                                       subject_text(parties[0]), verb_for(parties[0], "waits", "wait"),
                                       wait_text(odd), at_text(odd.spot().location(), odd)),
                .evidence = {waiters_text(parties.back()), parting_text(odd, usual), threads_text(job)},
                .advice = "live"});
}

}  // namespace allclear::inspect
