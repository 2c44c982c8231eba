#include "node/engines/sweeper.h"

#include <cmath>
#include <numeric>

#include "base/deadline.h"

namespace allclear {
namespace {

// As many as nccl-tests times at once, unless they take long. The wait at a batch's end adds to its time.
constexpr int kLargestBatch = 20;
constexpr double kBatchSeconds = 0.03;
constexpr int kBatchesPerLook = 3;
constexpr double kStableSpread = 0.02;
// A size that stays unsteady gets this long, and then says so by its spread.
constexpr double kPatienceSeconds = 0.02;
constexpr size_t kMaxBatches = 30;
constexpr double kSampleSeconds = 0.2;
constexpr int kMaxSamples = 200;
// Each half of a soak's row, so that a day of them fits in memory.
constexpr double kSoakSliceSeconds = 0.5;

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::optional<double> spread_of(const std::vector<double>& values) {
  const double mean = mean_of(values);
  if (values.size() < 2 || mean <= 0) return std::nullopt;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / static_cast<double>((values.size() - 1) * values.size())) / mean;
}

class RowTimer {
 public:
  RowTimer(RankBuffers& buffers, const Sweep& sweep, const Case& row, bool in_place)
      : buffers_(buffers), group_(buffers.group()), sweep_(sweep), row_(row), in_place_(in_place) {}

  Result<Timing> measure() {
    Timing timing;
    const auto first_seconds = run_checked(timing);
    if (!first_seconds) return first_seconds.error();
    const auto batch =
        agree(static_cast<int>(std::clamp(kBatchSeconds / *first_seconds, 1.0, double{kLargestBatch})));
    if (!batch) return batch.error();
    Status status = time_batches(*batch);
    if (!status) return status.error();
    timing.seconds = mean_of(batches_);
    timing.spread = spread_of(batches_);
    if (sweep_.distribution && !sweep_.soak_seconds) status = sample(timing);
    if (!status) return status.error();
    return timing;
  }

 private:
  // Rank 0's number.
  Result<int> agree(int number) {
    return buffers_.ranks() == 1 ? number : buffers_.sum_of(buffers_.is_first() ? number : 0);
  }

  Status launch(int iterations) {
    const auto one = [&] { return group_.start(buffers_.operation(row_, in_place_, turn_++)); };
    const std::function<Status()> several = [&] {
      Status status = Done{};
      for (int i = 0; status && i < sweep_.aggregated; ++i) status = one();
      return status;
    };
    for (int i = 0; i < iterations; ++i) {
      if (Status status = sweep_.aggregated == 1 ? one() : group_.aggregate(several); !status) return status;
      if (sweep_.blocking == 0) continue;
      if (Status status = group_.wait(); !status) return status;
      if (sweep_.blocking != 1) continue;
      if (const auto together = agree(0); !together) return together.error();
    }
    return Done{};
  }

  // One clock over all launches and one final wait.
  Status time_batch(int iterations) {
    std::function<Status()> work = [&] { return launch(iterations); };
    if (sweep_.graph_launches > 0) {
      const auto graph = group_.accelerator().capture(work);
      const auto together = graph ? agree(0) : graph.error();
      if (!together) return together.error();
      work = *graph;
    }
    const int launches = std::max(sweep_.graph_launches, 1);
    const double start = now();
    Status status = Done{};
    for (int i = 0; status && i < launches; ++i) status = work();
    if (status) status = group_.wait();
    batches_.push_back((now() - start) / iterations / sweep_.aggregated / launches);
    return status;
  }

  Status time_batches(int batch) {
    if (sweep_.soak_seconds) return time_for_a_slice(sweep_.iterations.value_or(batch));
    return sweep_.iterations ? time_batch(*sweep_.iterations) : time_until_stable(batch);
  }

  // A pause may fall into the ranks' meeting between two batches, so a long one counts too.
  Status time_for_a_slice(int batch) {
    const double start = now();
    int stop = 0;
    while (stop == 0) {
      if (Status status = time_batch(batch); !status) return status;
      const double met = now();
      const auto is_over = agree(met - start >= kSoakSliceSeconds ? 1 : 0);
      if (!is_over) return is_over.error();
      const double meeting_seconds = now() - met;
      if (meeting_seconds > kPatienceSeconds) batches_.back() += meeting_seconds / batch / sweep_.aggregated;
      stop = *is_over;
    }
    return Done{};
  }

  Status time_until_stable(int batch) {
    for (const Deadline patience = Deadline::in(kPatienceSeconds);;) {
      for (int i = 0; i < kBatchesPerLook; ++i) {
        if (Status status = time_batch(batch); !status) return status;
      }
      const bool enough = spread_of(batches_) < kStableSpread || batches_.size() >= kMaxBatches ||
                          (patience.passed() && batches_.size() > kBatchesPerLook);
      const auto stop = agree(enough ? 1 : 0);
      if (!stop) return stop.error();
      if (*stop != 0) return Done{};
    }
  }

  // Apart from the timing above, because waiting for each operation makes it slower.
  Status sample(Timing& timing) {
    const auto count =
        agree(static_cast<int>(std::clamp(kSampleSeconds / timing.seconds, 3.0, double{kMaxSamples})));
    if (!count) return count.error();
    std::vector<double> samples;
    Status status = Done{};
    for (int i = 0; status && i < std::max(*count, 1); ++i) {
      const double start = now();
      status = group_.start(buffers_.operation(row_, in_place_, turn_++));
      if (status) status = group_.wait();
      samples.push_back(now() - start);
    }
    std::sort(samples.begin(), samples.end());
    timing.median = samples[samples.size() / 2];
    timing.p99 = samples[(samples.size() * 99 + 99) / 100 - 1];
    if (!timing.spread) timing.spread = spread_of(samples);
    return status;
  }

  // The checked runs double as the untimed run that goes before the timing. Returns how long the last one
  // took.
  Result<double> run_checked(Timing& timing) {
    // In place, these two overwrite what they have yet to send.
    const bool spoils = row_.collective == Collective::alltoall || row_.collective == Collective::sendrecv;
    const int checks = in_place_ && spoils ? 0 : sweep_.checks;
    const Operation operation = buffers_.operation(row_, in_place_);
    double seconds = 0;
    for (int run = 0; run < std::max(checks, 1); ++run) {
      Status status = checks > 0 ? buffers_.prepare(operation) : Done{};
      if (status) status = group_.wait();
      const double start = now();
      if (status) status = group_.start(operation);
      if (status) status = group_.wait();
      seconds = now() - start;
      if (!status) return status.error();
      if (checks == 0) break;
      const auto wrong = buffers_.verify(operation);
      if (!wrong) return wrong.error();
      timing.wrong = std::max(timing.wrong.value_or(0), *wrong);
    }
    return seconds;
  }

  RankBuffers& buffers_;
  Communicator& group_;
  const Sweep& sweep_;
  const Case& row_;
  bool in_place_;
  size_t turn_ = 0;
  std::vector<double> batches_;
};

// At each doubling, because libraries set up each algorithm when it is first used.
Status warm_up(RankBuffers& buffers, const Sweep& sweep) {
  size_t last = 0;
  Status status = Done{};
  for (const Case& row : sweep.cases) {
    if (row.count < 2 * last || (row.count == 0 && &row != sweep.cases.data())) continue;
    last = row.count;
    for (int i = 0; status && i < sweep.warm_ups; ++i)
      status = buffers.group().start(buffers.operation(row, false));
  }
  return status ? buffers.group().wait() : status;
}

}  // namespace

Status run_sweep(RankBuffers& buffers, const Sweep& sweep,
                 const std::function<Status(const RowTimings&)>& report) {
  Status status = warm_up(buffers, sweep);
  const Deadline end = sweep.soak_seconds ? Deadline::in(*sweep.soak_seconds) : Deadline::never();
  const bool is_endless = sweep.cycles == 0 || sweep.soak_seconds;
  for (int64_t cycle = 0; status && (is_endless || cycle < sweep.cycles); ++cycle) {
    for (const Case& row : sweep.cases) {
      const auto out_of_place = RowTimer(buffers, sweep, row, false).measure();
      const auto in_place = out_of_place ? RowTimer(buffers, sweep, row, true).measure() : out_of_place;
      status = in_place ? report({*out_of_place, *in_place}) : in_place.error();
      if (!status) return status;
      if (!sweep.soak_seconds) continue;
      const auto is_over = buffers.sum_of(buffers.is_first() && end.passed() ? 1 : 0);
      if (!is_over) return is_over.error();
      if (*is_over != 0) return Done{};
    }
  }
  return status;
}

}  // namespace allclear
