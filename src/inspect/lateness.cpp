#include "inspect/lateness.h"

#include <cmath>
#include <numeric>

#include "inspect/phrases.h"

namespace allclear::inspect {
namespace {

constexpr double kMinLostShare = 0.12;
constexpr size_t kMinLateCalls = 5;
// The longest delays belong to a job's start or to a checkpoint.
constexpr size_t kOutliers = 1;
constexpr double kMinShareOfLongestDelay = 0.25;
// A rank that is slow is hardly ever early.
constexpr double kMaxEarlyRatio = 0.15;

constexpr int kMinSamples = 30;
constexpr double kMinWaitingDifference = 0.15;
constexpr double kMinGapToNext = 0.08;
// Student's t for five degrees of freedom, which chance passes once in two hundred looks.
constexpr double kSignificant = 4;
// One that only hands out work waits all the time, and that says nothing of the rank that does it.
constexpr double kCoordinatorShare = 0.95;

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

struct Arrival {
  size_t rank;
  double time;
};

// Of each collective that all ranks of its group have recorded.
std::vector<std::vector<Arrival>> arrivals_of(const Job& job) {
  std::map<std::pair<std::string, int64_t>, std::vector<Arrival>> calls;
  std::map<std::string, size_t> group_sizes;
  for (size_t i = 0; i < job.ranks.size(); ++i) {
    const Rank& rank = job.ranks[i];
    if (!rank.look->recording) continue;
    for (const RecordedCall& call : rank.look->recording->calls) {
      if (call.point_to_point || call.sequence <= kStartUpCalls) continue;
      const std::string group = communicator_of(call);
      std::vector<Arrival>& arrivals = calls[{group, call.sequence}];
      if (arrivals.empty() || arrivals.back().rank != i)
        arrivals.push_back({i, call.started - rank.node->clock_offset});
      group_sizes[group] = std::max(group_sizes[group], arrivals.size());
    }
  }
  std::vector<std::vector<Arrival>> complete;
  for (auto& [key, arrivals] : calls) {
    if (arrivals.size() > 1 && arrivals.size() == group_sizes[key.first])
      complete.push_back(std::move(arrivals));
  }
  return complete;
}

struct Delays {
  std::vector<double> late;
  double early = 0;
};

double waiting_in(const Rank& rank, size_t period) {
  double waiting = 0;
  double total = 0;
  for (const Spot& spot : rank.spots) {
    total += spot.place->samples[period];
    if (spot.wait) waiting += spot.place->samples[period];
  }
  return total > 0 ? waiting / total : rank.waiting_share();
}

bool holds_throughout(const Ranks& culprits, const Ranks& others) {
  std::vector<double> differences;
  for (size_t period = 0; period < kPeriods; ++period) {
    const auto mean = [&](const Ranks& ranks) {
      return sum_of(mapped(ranks, [&](const Rank* rank) { return waiting_in(*rank, period); })) /
             static_cast<double>(ranks.size());
    };
    differences.push_back(mean(others) - mean(culprits));
  }
  const double mean = sum_of(differences) / kPeriods;
  const double squares =
      sum_of(mapped(differences, [&](double difference) { return std::pow(difference - mean, 2); }));
  return mean >= kSignificant * std::sqrt(squares / (kPeriods * (kPeriods - 1)));
}

}  // namespace

double median_of(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::optional<Lateness> lateness_by_recorder(const Job& job) {
  std::vector<Delays> delays(job.ranks.size());
  std::vector<double> times;
  for (const std::vector<Arrival>& arrivals : arrivals_of(job)) {
    const double usual = median_of(mapped(arrivals, [](const Arrival& arrival) { return arrival.time; }));
    const double latest = std::ranges::max(arrivals, {}, &Arrival::time).time;
    times.push_back(usual);
    for (const Arrival& arrival : arrivals) {
      const double delay = arrival.time - usual;
      if (delay > 2 * job.ranks[arrival.rank].node->clock_error) delays[arrival.rank].late.push_back(delay);
      if (delay <= 0) delays[arrival.rank].early += latest - arrival.time;
    }
  }
  if (times.empty()) return std::nullopt;
  const double span = std::ranges::max(times) - std::ranges::min(times);
  Lateness lateness;
  for (size_t i = 0; i < delays.size(); ++i) {
    std::vector<double>& late = delays[i].late;
    std::ranges::sort(late);
    late.resize(late.size() - std::min(late.size(), kOutliers));
    const double lost = sum_of(late);
    // Of several collectives in a step, it is late for the first alone.
    const double smallest = late.empty() ? 0 : kMinShareOfLongestDelay * late.back();
    std::erase_if(late, [&](double delay) { return delay < smallest; });
    if (late.size() + kOutliers < kMinLateCalls || lost < kMinLostShare * span ||
        delays[i].early > kMaxEarlyRatio * lost)
      continue;
    lateness.ranks.push_back(&job.ranks[i]);
    if (lateness.ranks.size() > 1) continue;
    lateness.share = lost / std::max(span, lost);
    lateness.seconds = median_of(late);
    lateness.evidence =
        fmt::format("By PyTorch's Flight Recorder, rank {} came late to {} of the last {} collectives.",
                    job.ranks[i].number, late.size() + kOutliers, times.size());
  }
  if (lateness.ranks.empty()) return std::nullopt;
  return lateness;
}

std::optional<Lateness> lateness_by_waiting(const Job& job) {
  // Without its stack, a rank that spins may be working as well as waiting.
  const auto is_readable = [](const Rank& rank) {
    const RankLibraries& libraries = rank.look->libraries;
    const bool shows_waits =
        libraries.mpi ? any(rank.spots, [](const Spot& spot) { return !spot.place->native.empty(); })
                      : !libraries.device || !rank.look->memory_denied;
    return rank.samples() >= kMinSamples && shows_waits;
  };
  if (job.ranks.size() < 2 || !all(job.ranks, is_readable)) return std::nullopt;
  auto order = mapped(job.ranks, [](const Rank& rank) { return std::pair(rank.waiting_share(), &rank); });
  std::ranges::sort(order);
  size_t split = 1;
  const auto gap_at = [&](size_t at) { return order[at].first - order[at - 1].first; };
  for (size_t at = 2; at <= order.size() / 2; ++at) {
    if (gap_at(at) > gap_at(split)) split = at;
  }
  Ranks culprits;
  Ranks others;
  for (size_t i = 0; i < order.size(); ++i) (i < split ? culprits : others).push_back(order[i].second);
  const double theirs = order[(split + order.size() - 1) / 2].first;
  const double difference = theirs - order[split - 1].first;
  const bool only_coordinate = all(others, [](const Rank* rank) {
    return rank->share([](const Spot& spot) {
      return spot.wait && spot.wait != FrameRole::collective && !spot.is_guess;
    }) > kCoordinatorShare;
  });
  if (difference < kMinWaitingDifference || gap_at(split) < kMinGapToNext || only_coordinate ||
      !holds_throughout(culprits, others))
    return std::nullopt;
  return Lateness{.ranks = culprits,
                  .share = difference,
                  .evidence = fmt::format("Rank {} waits {:.0f}% of the time, and the others {:.0f}%.",
                                          culprits[0]->number, 100 * order[0].first, 100 * theirs)};
}

}  // namespace allclear::inspect
