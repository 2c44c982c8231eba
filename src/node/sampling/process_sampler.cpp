#include "node/sampling/process_sampler.h"

#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

constexpr size_t kMaxSampledThreads = 32;
constexpr int kSamplesOfAStay = 5;
// Before the first stop, so that there is a chance to see how the thread sleeps.
constexpr int kSamplesBeforeAStop = 4;
constexpr int kMaxCopiesOfAStay = 3;
constexpr size_t kMaxNamedStays = 3;

}  // namespace

ProcessSampler::ProcessSampler(pid_t pid, const SamplingOptions& options)
    : pid_(pid), options_(options), space_(pid), memory_(ProcessMemory::of(pid)) {
  is_memory_denied_ = space_.modules().empty() || !memory_.read<char>(space_.modules()[0].start);
  if (is_memory_denied_ || options_.elfutils == nullptr) options_.native = NativeStacks::never;
  if (const auto layout = is_memory_denied_ ? std::nullopt : find_python(space_, memory_)) {
    if (*layout) python_.emplace(memory_, **layout, frames_);
    python_error_ = layout->error().message;
  }
  if (!python_ && options_.native == NativeStacks::where_it_stays) options_.native = NativeStacks::always;
  find_threads();
}

void ProcessSampler::find_threads() {
  threads_.push_back({.files = ThreadFiles(pid_, pid_)});
  const std::map<pid_t, pid_t> ids = python_ ? thread_ids(pid_) : std::map<pid_t, pid_t>();
  const std::vector<pid_t> inner_ids = mapped(ids, [](const auto& entry) { return entry.first; });
  std::vector<PythonThread> found = python_ ? python_->threads() : std::vector<PythonThread>();
  std::ranges::reverse(found);
  for (const PythonThread& thread : found) {
    const pid_t inner_id = python_->kernel_id(thread, inner_ids);
    // After a fork, the one thread that is left may still have its parent's id.
    const bool is_main = inner_id != 0 ? ids.at(inner_id) == pid_ : found.size() == 1;
    if (is_main) {
      threads_[0].python = thread;
    } else if (inner_id != 0 && threads_.size() < kMaxSampledThreads) {
      threads_.push_back({.files = ThreadFiles(pid_, ids.at(inner_id)), .python = thread});
    }
  }
  for (Thread& thread : threads_) {
    thread.at_start = thread.files.counters();
    thread.last_wake_ups = thread.at_start.wake_ups;
  }
}

void ProcessSampler::note_wake_ups(Thread& thread, ThreadState state) {
  // Each of our own stops counts as one.
  const int64_t wake_ups = thread.files.wake_ups() - thread.stops;
  const bool has_stayed_awake = state == ThreadState::running && wake_ups <= thread.last_wake_ups;
  thread.samples_awake = has_stayed_awake ? thread.samples_awake + 1 : 0;
  thread.last_wake_ups = wake_ups;
  if (state != ThreadState::sleeping) return;
  const auto call = thread.files.system_call();
  thread.has_slept |= call.has_value();
  thread.is_fragile |= call && !call->survives_a_stop();
}

CallChain ProcessSampler::unwind(StackCopy stack) {
  if (!native_) native_.emplace(*options_.elfutils, pid_, space_, memory_);
  return native_->unwind(std::move(stack));
}

// Nothing if the thread has moved on, or if a stop could disturb it.
std::optional<StackCopy> ProcessSampler::copy_stack(Thread& thread, ThreadState state) {
  if (state != ThreadState::running) {
    const std::string scheduling = thread.files.scheduling();
    const auto call = thread.files.system_call();
    if (!call) return std::nullopt;
    StackCopy stack = copy_sleeping_stack(*call, memory_);
    const bool has_slept_on = thread.files.system_call() && thread.files.scheduling() == scheduling;
    return has_slept_on ? std::optional(std::move(stack)) : std::nullopt;
  }
  // A stop makes epoll_wait and some other calls fail. So the thread must never sleep, or only in other
  // calls.
  const bool spins = thread.samples_awake >= kSamplesBeforeAStop;
  const bool sleeps_safely = thread.has_slept && !thread.is_fragile && thread.samples > kSamplesBeforeAStop;
  const bool has_spun_throughout = spins && (!thread.is_fragile || thread.samples_awake > thread.samples / 2);
  if (!options_.may_stop || !(has_spun_throughout || sleeps_safely)) return std::nullopt;
  auto stack = copy_running_stack(thread.files, memory_);
  if (!stack) return std::nullopt;
  ++thread.stops;
  ++stops_;
  longest_stop_ = std::max(longest_stop_, stack->stopped_seconds);
  return stack;
}

std::optional<ProcessSampler::Position> ProcessSampler::position_of(Thread& thread, NativeStacks native) {
  const std::string scheduling = thread.files.scheduling();
  const bool has_not_run =
      !scheduling.empty() && std::exchange(thread.last_scheduling, scheduling) == scheduling;
  const auto state = thread.files.state();
  if (!state) return std::nullopt;
  if (has_not_run && *state != ThreadState::running && thread.last && thread.last->state == *state)
    return thread.last;

  Position position{.state = *state};
  if (*state != ThreadState::running) position.kernel = thread.files.kernel_function();
  if (native != NativeStacks::never) note_wake_ups(thread, *state);
  if (native == NativeStacks::always) {
    if (auto stack = copy_stack(thread, *state)) position.native = unwind(std::move(*stack));
    // Without it, waiting for MPI can't be told from working.
    if (position.native.empty() && options_.may_stop && *state == ThreadState::running && stops_ > 0)
      return std::nullopt;
  }
  if (!thread.python) return position;
  const auto stack = python_->stack(*thread.python);
  if (!stack) return std::nullopt;
  position.python = *stack;
  return position;
}

// What costs too much for every sample.
void ProcessSampler::describe(Thread& thread, const Position& position, Stay& stay) {
  if (stay.count == 1 && thread.python) {
    const PythonException exception = python_->exception(*thread.python);
    stay.place.exception = exception.text;
    stay.place.raised_at = exception.raised_at;
  }
  if (stay.count == 1 && position.state != ThreadState::running) {
    const auto call = thread.files.system_call();
    stay.place.file = call ? file_of_call(pid_, *call, memory_) : "";
    if (stay.place.file.starts_with('/')) stay.place.file_system = remote_file_system(pid_, stay.place.file);
  }
  const bool may_wait = position.state != ThreadState::running || options_.spins_to_wait ||
                        thread.samples_awake >= kSamplesOfAStay;
  const bool stays = stay.count >= kSamplesOfAStay && may_wait;
  if (!stays || !stay.native.empty() || options_.native == NativeStacks::never) return;
  if (stay.copies >= kMaxCopiesOfAStay && position.state == ThreadState::running) return;
  auto stack = copy_stack(thread, position.state);
  if (!stack) return;
  ++stay.copies;
  // It may have gone on to another line meanwhile. Unwinding takes longer than many a wait, so it comes last.
  const bool is_still_there = !thread.python || python_->stack(*thread.python) == position.python;
  if (is_still_there) stay.native = unwind(std::move(*stack));
}

void ProcessSampler::sample(size_t period) {
  for (Thread& thread : threads_) {
    const bool is_main = &thread == threads_.data();
    ++thread.samples;
    thread.last = position_of(
        thread, is_main ? options_.native : std::min(options_.native, NativeStacks::where_it_stays));
    if (!thread.last) continue;
    const Position& position = *thread.last;
    Stay& stay = thread.stays[position];
    if (++stay.count == 1) {
      stay.place = {.state = position.state,
                    .kernel = position.kernel,
                    .python = position.python,
                    .samples = std::vector<int>(kPeriods)};
      stay.native = position.native;
    }
    ++stay.place.samples.at(period);
    describe(thread, position, stay);
  }
}

ThreadLook ProcessSampler::summarise(Thread& thread) {
  const ThreadCounters counters = thread.files.counters();
  ThreadLook look{
      .name = thread.files.name(),
      .cpu_seconds = counters.cpu_seconds - thread.at_start.cpu_seconds,
      .system_seconds = counters.system_seconds - thread.at_start.system_seconds,
      .queued_seconds = counters.queued_seconds - thread.at_start.queued_seconds,
      .wake_ups = std::max<int64_t>(counters.wake_ups - thread.at_start.wake_ups - thread.stops, 0)};
  if (counters.io_bytes && thread.at_start.io_bytes)
    look.io_bytes = *counters.io_bytes - *thread.at_start.io_bytes;
  auto stays = mapped(thread.stays, [](const auto& entry) { return entry.second; });
  std::ranges::stable_sort(stays, std::greater(), &Stay::count);
  const bool names_all = options_.native == NativeStacks::always && &thread == threads_.data();
  const bool has_stacks = names_all && any(stays, [](const Stay& stay) {
                            return !stay.native.empty() && stay.place.state != ThreadState::stopped;
                          });
  size_t named = 0;
  for (Stay& stay : stays) {
    if (has_stacks && stay.native.empty()) continue;
    Place& place = stay.place;
    if (!stay.native.empty() && (names_all || ++named <= kMaxNamedStays))
      place.native = native_->name(stay.native, frames_);
    // Many addresses lie in one function.
    Place* same = first(look.places, [&](const Place& other) {
      return std::tie(other.state, other.kernel, other.python, other.native) ==
             std::tie(place.state, place.kernel, place.python, place.native);
    });
    if (same == nullptr) look.places.push_back(place);
    for (size_t period = 0; same != nullptr && period < kPeriods; ++period)
      same->samples[period] += place.samples[period];
  }
  return look;
}

ProcessLook ProcessSampler::finish() {
  ProcessLook look{.pid = pid_, .name = threads_[0].files.name()};
  for (Thread& thread : threads_) look.threads.push_back(summarise(thread));
  look.frames = frames_.frames();
  return look;
}

}  // namespace allclear
