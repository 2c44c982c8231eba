#include "schedule/fallbacks.h"

#include "base/lists.h"
#include "libraries/engines.h"
#include "libraries/profiles.h"
#include "schedule/collective_schedule.h"

namespace allclear {
namespace {

constexpr double kSlackSeconds = 1.5;
constexpr double kHostFallbackSeconds = 6;
constexpr double kAcceleratorFallbackSeconds = 30;

Fabric with_one_rail(Fabric fabric) {
  for (std::vector<Rail>* rails :
       {&fabric.chosen, &fabric.common, &fabric.for_bound_sockets, &fabric.for_addresses})
    rails->resize(std::min<size_t>(rails->size(), 1));
  for (auto& entry : fabric.rdma.chosen) entry.second.resize(1);
  return fabric;
}

// Cancels those of the user's variables that the plan sets too, which say what ports the library takes.
std::vector<Variable> without_the_users_choices(const Facts& facts, const std::vector<Variable>& planned) {
  std::vector<Variable> changes;
  for (const Variable& variable : planned) {
    if (const Setting* own = facts.setting(variable.name)) changes.push_back(own->cancellation());
  }
  return changes;
}

// None if it would only repeat an earlier trial.
std::optional<CollectiveTrial> fallback_trial(const Snapshot& snapshot, const Fabric& fabric,
                                              const CollectiveTrial& failed, Fallback kind) {
  CollectiveTrial trial = trial_as_the_user_would(failed);
  if (kind == Fallback::one_rail) {
    const bool has_several =
        fabric.chosen.size() > 1 || (fabric.uses_rdma() && fabric.rdma.chosen.begin()->second.size() > 1);
    if (!has_several || fabric.layout == Layout::mesh) return std::nullopt;
    trial.participants = planned_trial(snapshot, with_one_rail(fabric), failed.engine).participants;
  } else if (kind == Fallback::defaults) {
    bool has_choices = false;
    for (size_t i = 0; i < trial.participants.size(); ++i) {
      const Participant& planned = failed.participants[i];
      const auto changes = without_the_users_choices(snapshot.facts(planned.node), planned.changes);
      has_choices |= !changes.empty();
      append(trial.participants[i].changes, changes);
    }
    if (!has_choices) return std::nullopt;
  }
  trial.fallback = kind;
  const bool is_on_hosts = profile_of(failed.engine).hardware == Hardware::host;
  trial.limit_seconds = (is_on_hosts ? kHostFallbackSeconds : kAcceleratorFallbackSeconds) +
                        static_cast<double>(fabric.nodes.size());
  return trial;
}

}  // namespace

CollectiveTrial trial_as_the_user_would(const CollectiveTrial& passed) {
  CollectiveTrial trial{.engine = passed.engine,
                        .planned = false,
                        .bytes = kSmallestTrialBytes,
                        .limit_seconds = 2 * passed.wall_seconds + kSlackSeconds,
                        .participants = passed.participants};
  for (Participant& participant : trial.participants) {
    std::erase_if(participant.changes, [](const Variable& change) { return change.name != "NCCL_HOSTID"; });
  }
  return trial;
}

std::optional<CollectiveTrial> next_fallback(const Snapshot& snapshot, const Fabric& fabric) {
  const Engine engine = deciding_engine(snapshot, fabric);
  const CollectiveTrial* planned = find_collective(snapshot, fabric, engine, true);
  const CollectiveTrial* gloo = find_collective(snapshot, fabric, Engine::gloo, true);
  const CollectiveTrial* cured = find_variant(snapshot, fabric, engine);
  if (fabric.nodes.size() < 2 || planned == nullptr || planned->finished() || planned->swept)
    return std::nullopt;
  if (gloo == nullptr || !gloo->passed() || (cured != nullptr && cured->passed())) return std::nullopt;
  if (any(planned->ranks, [](const RankResult& rank) { return rank.library_failed_to_load; }))
    return std::nullopt;
  const auto tried = fallbacks_of(snapshot, fabric, engine);
  if (!tried.empty() && tried.back()->finished()) {
    // A first start from a slow file system times out too, and leaves the caches warm for the fallback.
    const bool may_be_chance =
        planned->failure == CollectiveFailure::timed_out && timeouts_of(snapshot, fabric, engine).size() == 1;
    if (tried.back()->passed() && may_be_chance) return planned_trial(snapshot, fabric, engine);
    return std::nullopt;
  }
  for (const Fallback kind : {Fallback::one_rail, Fallback::own_settings, Fallback::defaults}) {
    if (!tried.empty() && kind <= tried.back()->fallback) continue;
    if (auto trial = fallback_trial(snapshot, fabric, *planned, kind)) return trial;
  }
  return std::nullopt;
}

}  // namespace allclear
