#include "node/engines/rank.h"

#include <sys/resource.h>

#include "node/engines/gpu_load.h"
#include "node/engines/sweeper.h"
#include "node/survey/pci.h"
#include "node/survey/traffic.h"

namespace allclear {
namespace {

constexpr double kTimedSeconds = 0.2;
constexpr int kMaxIterations = 20;
// A first run this long is measurement enough.
constexpr double kSlowSeconds = 0.5;
constexpr int kRingIterations = 4;
constexpr int64_t kSmallestCurveBytes = 1024;

// Rank 0's number, which also is a barrier. A ring only waits, and has a fixed number: PEs that share a GPU
// may not reduce, and an MPI's reduction may copy to the host where its messages don't.
Result<int> agree(RankBuffers& buffers, const RankRequest& request, int number) {
  if (!request.ring) return buffers.sum_of(request.rank == 0 ? number : 0);
  const Status waited = buffers.group().wait();
  return waited ? Result<int>(kRingIterations) : waited.error();
}

Status wait_for_all_ranks(RankBuffers& buffers, const RankRequest& request) {
  const auto agreed = agree(buffers, request, 0);
  return agreed ? Status(Done{}) : agreed.error();
}

Status run(RankBuffers& buffers, const RankRequest& request, int iterations, RankReport& report) {
  const Case row{.collective = request.ring ? Collective::sendrecv : Collective::all_reduce,
                 .count = static_cast<size_t>(request.bytes) / sizeof(float)};
  const Operation operation = buffers.operation(row, false);
  Status status = buffers.prepare(operation);
  // It also makes libraries that connect lazily do so.
  if (status) status = wait_for_all_ranks(buffers, request);
  const double start = now();
  for (int i = 0; status && i < iterations; ++i) status = buffers.group().start(operation);
  if (status) status = buffers.group().wait();
  if (!status) return status;
  report.seconds = (now() - start) / iterations;
  const auto wrong = buffers.verify(operation);
  if (!wrong) return wrong.error();
  report.iterations += iterations;
  report.wrong = std::max(report.wrong, *wrong);
  return Done{};
}

int iterations_after(double first_seconds) {
  if (first_seconds > kSlowSeconds) return 0;
  return static_cast<int>(std::clamp(kTimedSeconds / first_seconds, 1.0, double{kMaxIterations}));
}

// As often as rank 0 wants to, which may be not at all.
Status run_again(RankBuffers& buffers, const RankRequest& request, int wanted, RankReport& report) {
  const auto iterations = agree(buffers, request, wanted);
  if (!iterations) return iterations.error();
  if (*iterations == 0) return Done{};
  return run(buffers, request, std::min(*iterations, kMaxIterations), report);
}

Status time_smaller_sizes(RankBuffers& buffers, RankRequest request, RankReport& report) {
  for (request.bytes /= 4; request.bytes >= kSmallestCurveBytes; request.bytes /= 4) {
    RankReport own;
    Status status = run(buffers, request, 1, own);
    if (status) status = run_again(buffers, request, iterations_after(4 * own.seconds), own);
    if (!status) return status;
    report.wrong += own.wrong;
    report.smaller_sizes.push_back({request.bytes, own.seconds});
  }
  return Done{};
}

// Only one rank of a node reads its counters.
std::vector<Traffic> risen_counters(const std::optional<FaultMeter>& faults) {
  return faults ? faults->risen() : std::vector<Traffic>{};
}

Result<RankReport> take_part(Communicator& group, const RankRequest& request, Control& control) {
  const Sweep* sweep = request.sweep ? &*request.sweep : nullptr;
  RankBuffers buffers(group, request);
  Status status = buffers.allocate(largest_buffer(request.bytes, sweep, request.ranks));
  if (!status) return status.error();
  std::optional<FaultMeter> faults;
  if (request.local_rank == 0) faults.emplace("");
  auto report = prove(buffers, request);
  if (!report) return report;

  if (request.load_gpu) {
    const auto load = measure_under_load(buffers, request.near_device);
    if (!load) return load.error();
    report->load = *load;
  }
  if (request.curve) status = time_smaller_sizes(buffers, request, *report);
  const auto send_row = [&](const RowTimings& row) {
    if (!sweep->soak_seconds) return control.send(RankMessage{.row = row});
    report->risen_counters = risen_counters(faults);
    return control.send(RankMessage{.row = row, .interim = *report});
  };
  if (status && sweep != nullptr) status = run_sweep(buffers, *sweep, send_row);
  if (!status) return status.error();
  report->risen_counters = risen_counters(faults);
  return report;
}

}  // namespace

Result<RankReport> prove(RankBuffers& buffers, const RankRequest& request) {
  const TrafficMeter meter;
  RankReport report{.bytes = request.bytes};
  Status status = run(buffers, request, 1, report);
  // Before a sweep, one run is enough to show which way the bytes go.
  if (status && !request.sweep)
    status = run_again(buffers, request, iterations_after(report.seconds), report);
  // A rank can finish with its last bytes still in its socket. They count once the peer has them.
  if (status) status = wait_for_all_ranks(buffers, request);
  if (!status) return status.error();
  report.tcp_sent = meter.tcp_sent();
  report.rdma_sent = meter.rdma_sent();
  report.claims_cuda = buffers.group().claims_cuda();
  return report;
}

Status run_rank_task(Control& control) {
  const auto request = control.receive<RankRequest>();
  if (!request) return request.error();
  // A crash is one of the outcomes, and must leave no core file. This size stops a piped one too.
  const rlimit no_core{1, 1};
  setrlimit(RLIMIT_CORE, &no_core);
  stay_near(request->near_device);
  auto loaded = load_engine(*request);
  if (!loaded)
    return control.send(RankMessage{.error = loaded.error().message, .library_failed_to_load = true});
  Communicator& group = **loaded;

  const Exchange exchange =
      [&](const std::vector<PeerMessage>& messages) -> Result<std::vector<PeerMessage>> {
    if (const Status sent = control.send(RankMessage{.messages = messages}); !sent) return sent.error();
    const auto answer = control.receive<RankMessage>();
    if (!answer) return answer.error();
    return answer->messages;
  };
  const Status joined = group.join(*request, exchange);
  const auto report = joined ? take_part(group, *request, control) : joined.error();
  Status sent = control.send(RankMessage{.report = report.optional(),
                                         .error = report ? "" : report.error().message,
                                         .device_failed = group.accelerator().has_failed()});
  // Leaving before all have reported would look like a failure to the others.
  if (sent && control.receive<RankMessage>() && report) group.leave();
  return sent;
}

}  // namespace allclear
