#include "node/sampling/rank_look.h"

#include <sched.h>
#include <unistd.h>

#include <cmath>
#include <deque>
#include <random>

#include "base/files.h"
#include "base/lists.h"
#include "node/processes/process_details.h"
#include "node/sampling/flight_recorder.h"
#include "node/sampling/nccl_status.h"
#include "node/sampling/process_group.h"
#include "node/sampling/process_sampler.h"
#include "node/sampling/progress_signs.h"
#include "node/sampling/rank_marks.h"

namespace allclear {
namespace {

constexpr double kPythonSampleSeconds = 0.01;
// Each may stop the thread.
constexpr double kNativeSampleSeconds = 0.03;
constexpr size_t kMaxChildren = 32;

// Sampling at a fixed rate would beat against a job's steps. The moments are random, but the same for all
// ranks, so that their stops overlap instead of adding up.
void sleep_until_next_sample(double interval) {
  const double slot = std::floor(wall_clock() / interval) + 1;
  std::mt19937_64 random(static_cast<uint64_t>(slot));
  const double moment = (slot + std::uniform_real_distribution(0.0, 0.8)(random)) * interval;
  usleep(static_cast<useconds_t>(std::clamp(moment - wall_clock(), 0.0, 2 * interval) * 1e6));
}

struct Child {
  Child(pid_t pid, const SamplingOptions& options) : sampler(pid, options), files(pid) {}
  ProcessSampler sampler;
  FileProgress files;
};

class RecorderWatch {
 public:
  RecorderWatch(const ProcessSampler& sampler, RankLook& look) {
    if (sampler.is_memory_denied() || sampler.space().module("libtorch_cpu.so") == nullptr) return;
    const std::string version = pytorch_version(sampler.space());
    if (is_recorder_known(version)) {
      recorders_ = FlightRecorder::find_all(sampler.space(), sampler.memory());
    } else {
      look.not_checked.push_back(
          {"PyTorch's Flight Recorder", fmt::format("its layout in PyTorch {} on this CPU isn't known",
                                                    version.empty() ? "of this version" : version)});
    }
    count_at_start_ = count();
  }

  std::optional<Recording> finish(PythonReader* python) const {
    if (recorders_.empty()) return std::nullopt;
    Recording recording{.calls_during_look = count() - count_at_start_};
    for (const FlightRecorder& recorder : recorders_) append(recording.calls, recorder.calls(python));
    std::ranges::stable_sort(recording.calls, {}, &RecordedCall::started);
    return recording;
  }

 private:
  [[nodiscard]] int64_t count() const {
    int64_t total = 0;
    for (const FlightRecorder& recorder : recorders_) total += recorder.count();
    return total;
  }

  std::vector<FlightRecorder> recorders_;
  int64_t count_at_start_ = 0;
};

// A launcher's number is a task's, and one task may start several ranks.
void correct_rank_number(const ProcessSampler& sampler, RankLook& look) {
  RankIdentity& identity = look.identity;
  if (identity.launcher == "torchrun" || sampler.is_memory_denied()) return;
  const auto group = read_process_group(look.process.pid, sampler.space(), sampler.memory());
  if (!group || (identity.size && group->size <= *identity.size)) return;
  identity.rank = group->rank;
  identity.size = group->size;
  identity.local_size.reset();
}

void note_unread_stacks(const ProcessSampler& sampler, const Result<Elfutils>& elfutils, RankLook& look) {
  look.memory_denied = sampler.is_memory_denied();
  if (!sampler.python_error().empty()) look.not_checked.push_back({"Python stacks", sampler.python_error()});
  if (!elfutils && !look.memory_denied)
    look.not_checked.push_back({"native stacks", elfutils.error().message});
}

}  // namespace

RankLook describe_rank(const FoundRank& found) {
  const std::string directory = fmt::format("/proc/{}/", found.entry.pid);
  cpu_set_t cpus{};
  sched_getaffinity(found.entry.pid, sizeof cpus, &cpus);
  return {.identity = found.identity,
          .libraries = found.libraries,
          .program = program_named_by(found.arguments),
          .executable = link_target(directory + "exe"),
          .directory = link_target(directory + "cwd"),
          .age_seconds = seconds_since_start(found.entry),
          .cpus = status_field(read_file(directory + "status").value_or(""), "Cpus_allowed_list"),
          .cpu_count = CPU_COUNT(&cpus),
          .process = {.pid = found.entry.pid, .name = found.entry.name}};
}

RankLook look_at_rank(const FoundRank& found, const Result<Elfutils>& elfutils, bool may_stop, double end) {
  const pid_t pid = found.entry.pid;
  RankLook look = describe_rank(found);
  ProcessSampler sampler(pid,
                         {.elfutils = elfutils ? &*elfutils : nullptr,
                          .native = found.libraries.mpi ? NativeStacks::always : NativeStacks::where_it_stays,
                          .may_stop = may_stop,
                          .spins_to_wait = found.libraries.device});
  std::deque<Child> children;
  for (const ProcessEntry& child : found.children) {
    if (children.size() < kMaxChildren) children.emplace_back(child.pid, SamplingOptions{});
  }
  const RecorderWatch recorder(sampler, look);
  const FileProgress files(pid);
  const auto hash_messages = [&] {
    return found.libraries.mpi ? hash_shared_memory(pid, sampler.space(), sampler.memory()) : std::nullopt;
  };
  const std::optional<uint64_t> messages = hash_messages();

  const double interval =
      found.libraries.mpi || sampler.python() == nullptr ? kNativeSampleSeconds : kPythonSampleSeconds;
  const double start = wall_clock();
  // On a crowded node the preparations may have taken most of the time.
  const double seconds = std::max(end - start, 1.0);
  const double began = now();
  size_t next_period = 0;
  for (double elapsed = 0; elapsed < seconds; elapsed = now() - began) {
    const auto period = static_cast<size_t>(elapsed / seconds * kPeriods);
    sampler.sample(period);
    if (std::exchange(next_period, period + 1) <= period) {
      for (Child& child : children) child.sampler.sample(period);
    }
    sleep_until_next_sample(interval);
  }

  if (messages) look.shared_memory_changed = hash_messages() != messages;
  const int64_t file_bytes = FileProgress(pid).bytes_since(files);
  look.recording = recorder.finish(sampler.python());
  look.process = sampler.finish();
  look.process.file_bytes = file_bytes;
  for (Child& child : children) {
    look.children.push_back(child.sampler.finish());
    look.children.back().file_bytes = FileProgress(look.children.back().pid).bytes_since(child.files);
  }
  look.stops = sampler.stops();
  look.longest_stop_seconds = sampler.longest_stop_seconds();
  correct_rank_number(sampler, look);
  find_nccl_listener(pid, sampler.space(), look.libraries);
  note_unread_stacks(sampler, elfutils, look);
  return look;
}

}  // namespace allclear
